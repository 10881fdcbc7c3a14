// A kernel as one line, such as "f32 out = exp(sum(in0 * in1) * s0)". It leaves out all that is a run-time
// argument, so that kernels which differ only in that have one source.
import { nameOf } from "../../ir/print.js";
import { type Expression, type Kernel, prologueOf, type Step, writesOf } from "../kernel.js";

const INFIX: Partial<Record<Step["op"], string>> = { add: "+", sub: "-", mul: "*", div: "/" };

export function printKernel(kernel: Kernel): string {
  const { anchor, body } = kernel;
  const definitions: string[] = [];
  const prologue = prologueOf(kernel);
  const operands = anchor && "operands" in anchor ? anchor.operands.map((_, i) => `x${i}`).join(", ") : "";
  const call = anchor
    ? `${nameOf(anchor)}(${prologue ? print(prologue, "", undefined, definitions) : operands})`
    : "";
  const value = print(body, call, prologue, definitions);
  const outputs = writesOf(kernel).map(({ buffer }, i) => `${buffer.dtype} out${i || ""}`);
  return [...definitions, `${outputs.join(", ")} = ${value}`].join("; ");
}

/** Values that are used twice get a name, and a place in `definitions`. */
function print(
  { steps }: Expression,
  anchor: string,
  before: Expression | undefined,
  definitions: string[],
): string {
  const uses = steps.flatMap(({ args }) => args);
  const texts: string[] = [];
  for (const [index, step] of steps.entries()) {
    const args = step.args.map((arg) => texts[arg]);
    let text: string;
    if (step.op === "load") text = `in${step.operand + (before?.operands.length ?? 0)}`;
    else if (step.op === "scalar") text = `s${step.scalar + (before?.scalars.length ?? 0)}`;
    else if (step.op === "anchor") text = anchor;
    else if (step.op in INFIX) text = `(${args.join(` ${INFIX[step.op]} `)})`;
    else text = `${step.op === "cast" ? step.dtype : step.op}(${args.map(bare).join(", ")})`;
    if (text.includes("(") && uses.indexOf(index) !== uses.lastIndexOf(index)) {
      const name = `t${definitions.length}`;
      definitions.push(`${name} = ${bare(text)}`);
      text = name;
    }
    texts.push(text);
  }
  return bare(texts[steps.length - 1]);
}

function bare(text: string): string {
  return text.startsWith("(") ? text.slice(1, -1) : text;
}
