// Fails the build if an op of the table lacks an instruction on the CPU or a routine on a card, or if the
// addon has no number for a dtype, a normalization or a tile format. Those are C++, where the type checker cannot look.
import { numberOf } from "#lib/addon/numberings.js";
import { isCardComputeType, routineFor } from "#lib/backends/tenstorrent/codegen/routines.js";
import { TILE_BYTES } from "#lib/backends/tenstorrent/driver/driver.js";
import { categoryOf, DTYPES } from "#lib/ir/dtype.js";
import { changesNothing, opsOn } from "#lib/ir/ops/elementwise.js";
import { NORMALIZATIONS } from "#lib/ir/ops/normalize.js";
import { fail } from "./tools.js";

/** @param {() => unknown} lookUp @returns {string[]} */
function complaintsOf(lookUp) {
  try {
    lookUp();
    return [];
  } catch (error) {
    return [error.message];
  }
}

const computeTypes = new Set(Object.values(DTYPES).map(({ computeType }) => computeType));
const complaints = [...computeTypes].flatMap((computeType) =>
  opsOn(categoryOf(computeType))
    .filter((op) => !changesNothing(op, computeType))
    .flatMap((op) => [
      ...complaintsOf(() => numberOf("instruction", `${op}.${computeType}`)),
      ...complaintsOf(() => isCardComputeType(computeType) && routineFor(op, computeType)),
    ]),
);
for (const [kind, table] of Object.entries({
  dtype: DTYPES,
  normalization: NORMALIZATIONS,
  tileFormat: TILE_BYTES,
}))
  complaints.push(...Object.keys(table).flatMap((name) => complaintsOf(() => numberOf(kind, name))));
if (complaints.length > 0) fail([...new Set(complaints)].join("\n"));
