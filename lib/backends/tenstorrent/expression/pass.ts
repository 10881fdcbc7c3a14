// Writes one pass over the rows of DST as a C++ function.
import { type Action, type Pass, VECTOR_REGISTERS } from "./allocate.js";
import { ROUND_TO_BF16 } from "./routines.js";
import type { Call, Computation, Leaf, Value } from "./values.js";

const VECTORS_IN_TILE = 32;

function callsOf({ actions }: Pass): Call[] {
  return actions.flatMap((action) => (action.kind === "call" ? [action.value] : []));
}

/** The scalars that a pass takes as parameters, in order. */
export function scalarsOf({ actions }: Pass): Leaf[] {
  const used = actions.flatMap((action) => (action.kind === "call" ? action.value.args : [action.value]));
  return [...new Set(used)].filter((value): value is Leaf => value.kind === "scalar");
}

function typeOf({ lane }: Value): string {
  return lane === "f32" ? "vFloat" : "vInt";
}

function splatOf(scalar: Value): string {
  return `splat<${typeOf(scalar)}>(${scalar.name}_bits)`;
}

/** The set of constants that most of the calls would like held. */
function constantsToHold(calls: readonly Call[]): string | undefined {
  const wishes = calls.flatMap(({ routine }) => routine.tuning?.holds ?? []);
  const votes = (wish: string): number => wishes.filter((other) => other === wish).length;
  return wishes.toSorted((a, b) => votes(b) - votes(a))[0];
}

/** A short polynomial will do only if nothing but the rounding sees the value: a later step could magnify its error. */
function resultOf(call: Call, { calls }: Computation): "kBf16" | "kF32" {
  const users = calls.filter(({ args }) => args.includes(call));
  return users.length > 0 && users.every(({ routine }) => routine === ROUND_TO_BF16) ? "kBf16" : "kF32";
}

function calleeOf(call: Call, computation: Computation, held: string | undefined): string {
  const { name, tuning } = call.routine;
  if (!tuning) return name;
  const result = resultOf(call, computation);
  if (held && tuning.holds === held) return `${name}<Tuning<${result}, ${held}>>`;
  return result === "kBf16" ? `${name}<Tuning<kBf16>>` : name;
}

/** For one tile. A load or a store is one. */
export function instructionsOf({ actions }: Pass, computation: Computation): number {
  const inRow = actions.map((action) => {
    if (action.kind !== "call") return 1;
    const { tuning, instructions } = action.value.routine;
    // The no-op that may follow a lone multiply-add is not always needed.
    return tuning?.[resultOf(action.value, computation)] ?? (instructions > 2 ? instructions : 1);
  });
  return VECTORS_IN_TILE * inRow.reduce((sum, count) => sum + count, 0);
}

export function definePass(name: string, pass: Pass, computation: Computation): string {
  const scalars = scalarsOf(pass);
  const hoisted = scalars.slice(0, Math.max(VECTOR_REGISTERS - pass.registers, 0));
  const held = constantsToHold(callsOf(pass));
  const variables = new Map<Value, string>(hoisted.map((scalar) => [scalar, scalar.name]));
  const reads = new Map<Value, number>();
  const use = (value: Value): string => variables.get(value) ?? splatOf(value);

  // A value that was parked comes back under a new name.
  function declare(value: Value, initializer: string): string {
    const earlier = reads.get(value) ?? 0;
    reads.set(value, earlier + 1);
    variables.set(value, earlier === 0 ? value.name : `${value.name}_again${earlier === 1 ? "" : earlier}`);
    return `const ${typeOf(value)} ${use(value)} = ${initializer};`;
  }

  function statementOf(action: Action): string {
    if (action.kind === "call") {
      const callee = calleeOf(action.value, computation, held);
      return declare(action.value, `${callee}(${action.value.args.map(use).join(", ")})`);
    }
    const { kind, value, tile } = action;
    return kind === "read"
      ? declare(value, `load<${typeOf(value)}>(${tile})`)
      : `store(${tile}, ${use(value)});`;
  }

  return [
    `[[gnu::noinline]] void ${name}(${scalars.map((scalar) => `uint32_t ${scalar.name}_bits`).join(", ")}) {`,
    ...(held ? [`  hold(${held});`] : []),
    ...hoisted.map((scalar) => `  const ${typeOf(scalar)} ${scalar.name} = ${splatOf(scalar)};`),
    "  for (int row = 0; row < kRowsPerTile; row++, next_row()) {",
    ...pass.actions.map((action) => `    ${statementOf(action)}`),
    "  }",
    "}",
  ].join("\n");
}
