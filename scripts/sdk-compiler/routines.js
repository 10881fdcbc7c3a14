// The code generator budgets registers by what each routine is said to take. This holds that to the compiler.
import {
  CARD_COMPUTE_TYPES,
  castRoutines,
  POWI,
  POWI_UNSIGNED,
  ROUND_HIGH_HALF,
  routineFor,
  WHERE,
} from "#lib/backends/tenstorrent/codegen/routines.js";
import { inlineHeaders } from "#lib/backends/tenstorrent/codegen/sources.js";
import { DTYPES } from "#lib/ir/dtype.js";
import { ELEMENTWISE } from "#lib/ir/ops/elementwise.js";
import { registersIn } from "../sdk-compiler.js";

/** @typedef {[routine: import("#lib/backends/tenstorrent/codegen/routines.js").Routine, compute types: string[]]} Use */

/** @returns {Use[]} */
function everyUse() {
  const ops = CARD_COMPUTE_TYPES.flatMap((computeType) =>
    Object.entries(ELEMENTWISE).map(([op, { arity }]) => [
      routineFor(op, computeType),
      Array(arity).fill(computeType),
    ]),
  );
  const casts = CARD_COMPUTE_TYPES.flatMap((computeType) =>
    Object.keys(DTYPES).map((dtype) => [castRoutines(computeType, dtype)?.[0], [computeType]]),
  );
  const others = [
    [WHERE, ["bool", "f32", "f32"]],
    [ROUND_HIGH_HALF, ["f32", "i32", "i32"]],
    ...[POWI, POWI_UNSIGNED].map((routine) => [routine, ["f32", "i32"]]),
  ];
  return [...ops, ...casts, ...others].filter(([routine]) => routine);
}

/** @param {Use} use */
function bodyOf([{ name }, computeTypes]) {
  const loads = computeTypes.map(
    (computeType, tile) =>
      `const auto in${tile} = load<${computeType === "f32" ? "vFloat" : "vInt"}>(${tile});`,
  );
  return `${loads.join(" ")} store(0, ${name}(${computeTypes.map((_, tile) => `in${tile}`)}));`;
}

const CALLS = [...new Map(everyUse().map((use) => [bodyOf(use), use[0]]))];

/** Has each routine in a function of its own. @returns {import("#lib/backends/tenstorrent/driver/driver.js").Program} */
export function routinesProgram() {
  const source = [
    ...new Set(CALLS.map(([, { header }]) => `#include "${header}"`)),
    "#ifdef TRISC_MATH\nnamespace tenstile::math {",
    ...CALLS.map(([body], index) => `[[gnu::noipa]] void routine${index}() { ${body} }`),
    "}\n#endif\nvoid kernel_main() {",
    ...CALLS.map((_, index) => `MATH((tenstile::math::routine${index}()));`),
    "}\n",
  ].join("\n");
  const idle = "void kernel_main() {}";
  const compute = { source: inlineHeaders(source), fidelity: "HiFi4", dst32: true, fullSync: false };
  return {
    cores: { columns: 1, rows: 1 },
    circularBuffers: [],
    semaphores: 0,
    reader: idle,
    writer: idle,
    compute,
  };
}

/** @param {import("../sdk-compiler.js").Listing} listing */
export function checkRoutines(listing) {
  const understated = CALLS.flatMap(([, { name, registers }], index) => {
    const used = registersIn(listing.get(`tenstile::math::routine${index}()`));
    return used > registers ? [`${name} takes ${used} registers, and is said to take ${registers}`] : [];
  });
  if (understated.length > 0) throw new Error(understated.join("\n"));
}
