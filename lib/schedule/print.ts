// A kernel as one line, such as "f32 out = exp(sum(in0 * in1) * s0)". It leaves out all that is a run-time
// argument, so that kernels which differ only in that have one source.
import type { Expression, Kernel, Step } from "./kernel.js";

const INFIX: Partial<Record<Step["op"], string>> = { add: "+", sub: "-", mul: "*", div: "/" };

export function printKernel({ head, body, output }: Kernel): string {
  const definitions: string[] = [];
  const input = head && "input" in head ? head.input : undefined;
  const headText = (() => {
    if (head && "input" in head) return `${head.op}(${print(head.input, "", undefined, definitions)})`;
    if (head?.kind === "attention") return "attention(q, k, v)";
    return head?.kind === "matmul" ? "matmul(a, b)" : `${head?.kind}(in0)`;
  })();
  const value = print(body, headText, input, definitions);
  return [...definitions, `${output.buffer.dtype} out = ${value}`].join("; ");
}

/** Values that are used twice get a name, and a place in `definitions`. */
function print(
  { steps }: Expression,
  head: string,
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
    else if (step.op === "head") text = head;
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
