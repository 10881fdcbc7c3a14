// Writes one sweep over the rows of DST as a C++ function.
import { type Action, type Sweep, VECTOR_REGISTERS } from "./allocate.js";
import { ROUND_HIGH_HALF, ROUND_TO_BF16 } from "./routines.js";
import type { Call, Computation, Leaf, Value } from "./values.js";

function callsOf({ actions }: Sweep): Call[] {
  return actions.flatMap((action) => (action.kind === "call" ? [action.value] : []));
}

function scalarsOf({ actions }: Sweep): Leaf[] {
  const used = actions.flatMap((action) => (action.kind === "call" ? action.value.args : [action.value]));
  return [...new Set(used)].filter((value): value is Leaf => value.kind === "scalar");
}

/** The scalars that a sweep takes, in order, after the number of rows. */
export function parametersOf(sweep: Sweep): Leaf[] {
  return scalarsOf(sweep).filter(({ bits }) => bits === undefined);
}

/** The scalars for which there are registers to spare, and which are loaded once. */
function hoistedIn(sweep: Sweep): Leaf[] {
  return scalarsOf(sweep).slice(0, Math.max(VECTOR_REGISTERS - sweep.registers, 0));
}

function typeOf({ computeType }: Value): string {
  return computeType === "f32" ? "vFloat" : "vInt";
}

function splatOf(scalar: Leaf): string {
  const { name, bits } = scalar;
  if (bits === undefined) return `splat<${typeOf(scalar)}>(${name}_bits)`;
  return `${bits & 0xffff ? "vInt" : "high_bits"}(0x${bits.toString(16)})`;
}

/** The set of constants that most of the calls would like held. */
function constantsToHold(calls: readonly Call[], computation: Computation): string | undefined {
  const wishes = calls.flatMap((call) => call.routine.tuning?.[resultOf(call, computation)].holds ?? []);
  const votes = (wish: string): number => wishes.filter((other) => other === wish).length;
  return wishes.toSorted((a, b) => votes(b) - votes(a))[0];
}

/** A short polynomial will do only if nothing but the rounding sees the value: a later step could magnify its error. */
function resultOf(call: Call, { calls }: Computation): "kBf16" | "kF32" {
  const users = calls.filter(({ args }) => args.includes(call));
  const rounds = ({ routine }: Call): boolean => routine === ROUND_TO_BF16 || routine === ROUND_HIGH_HALF;
  return users.length > 0 && users.every(rounds) ? "kBf16" : "kF32";
}

function calleeOf(call: Call, computation: Computation, held: string | undefined): string {
  const { name, tuning } = call.routine;
  if (!tuning) return name;
  const result = resultOf(call, computation);
  if (held && tuning[result].holds === held) return `${name}<Tuning<${result}, ${held}>>`;
  return result === "kBf16" ? `${name}<Tuning<kBf16>>` : name;
}

/** For one vector. A load or a store is one, and a shift widens halves. */
export function instructionsOf(sweep: Sweep, computation: Computation): number {
  const hoisted = hoistedIn(sweep);
  const counts = sweep.actions.map((action) => {
    if (action.kind !== "call") return action.kind === "read" && action.isHalves ? 2 : 1;
    const { routine, args } = action.value;
    const constants = args.filter((arg) => "bits" in arg && !hoisted.includes(arg)).length;
    // The no-op that may follow a lone multiply-add is not always needed.
    const plain = routine.instructions > 2 ? routine.instructions : 1;
    return constants + (routine.tuning?.[resultOf(action.value, computation)].instructions ?? plain);
  });
  return counts.reduce((sum, count) => sum + count, 0);
}

/** `opening` are statements for its start. */
export function defineSweep(
  name: string,
  sweep: Sweep,
  computation: Computation,
  opening: readonly string[],
): string {
  const hoisted = hoistedIn(sweep);
  const held = constantsToHold(callsOf(sweep), computation);
  const variables = new Map<Value, string>(hoisted.map((scalar) => [scalar, scalar.name]));
  const reads = new Map<Value, number>();
  const use = (value: Value): string => variables.get(value) ?? splatOf(value as Leaf);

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
    const { kind, value, tile, isHalves } = action;
    if (kind === "write") return `${isHalves ? "store_high_half" : "store"}(${tile}, ${use(value)});`;
    return declare(value, isHalves ? `load_low_half(${tile})` : `load<${typeOf(value)}>(${tile})`);
  }

  const parameters = ["rows", ...parametersOf(sweep).map((scalar) => `${scalar.name}_bits`)];
  return [
    `[[gnu::noinline]] void ${name}(${parameters.map((parameter) => `uint32_t ${parameter}`).join(", ")}) {`,
    ...opening.map((statement) => `  ${statement}`),
    ...(held ? [`  hold(${held});`] : []),
    ...hoisted.map((scalar) => `  const ${typeOf(scalar)} ${scalar.name} = ${splatOf(scalar)};`),
    "  for_vectors_of(rows, [&]() __attribute__((always_inline)) {",
    ...sweep.actions.map((action) => `    ${statementOf(action)}`),
    "  });",
    "}",
  ].join("\n");
}
