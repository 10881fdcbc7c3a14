// The code generator budgets registers by what routines.ts says of each routine. This holds that to the compiler.
import {
  castRoutines,
  POWI,
  POWI_UNSIGNED,
  ROUTINES,
  WHERE,
} from "#lib/backends/tenstorrent/expression/routines.js";
import { inlineHeaders } from "#lib/backends/tenstorrent/sources.js";
import { DTYPES } from "#lib/graph/dtype.js";
import { OPS } from "#lib/graph/ops.js";
import { registersIn } from "../sdk-compiler.js";

/** @typedef {[routine: import("#lib/backends/tenstorrent/expression/routines.js").Routine, lanes: string[]]} Use */

/** @returns {Use[]} */
function everyUse() {
  const ops = Object.entries(ROUTINES).flatMap(([lane, table]) =>
    Object.entries(table).map(([op, routine]) => [routine, Array(OPS[op].arity).fill(lane)]),
  );
  const casts = Object.keys(ROUTINES).flatMap((lane) =>
    Object.keys(DTYPES).map((dtype) => [castRoutines(lane, dtype)?.[0], [lane]]),
  );
  const others = [
    [WHERE, ["bool", "f32", "f32"]],
    ...[POWI, POWI_UNSIGNED].map((routine) => [routine, ["f32", "i32"]]),
  ];
  return [...ops, ...casts, ...others].filter(([routine]) => routine);
}

/** @param {Use} use */
function bodyOf([{ name }, lanes]) {
  const loads = lanes.map(
    (lane, tile) => `const auto in${tile} = load<${lane === "f32" ? "vFloat" : "vInt"}>(${tile});`,
  );
  return `${loads.join(" ")} store(0, ${name}(${lanes.map((_, tile) => `in${tile}`)}));`;
}

const CALLS = [...new Map(everyUse().map((use) => [bodyOf(use), use[0]]))];

/** Has each routine in a function of its own. @returns {import("#lib/drivers/driver.js").Program} */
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
    return used > registers ? [`${name} takes ${used} registers, and routines.ts says ${registers}`] : [];
  });
  if (understated.length > 0) throw new Error(understated.join("\n"));
}
