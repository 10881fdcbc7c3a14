import { dtypeNumber } from "../../../addon/numberings.js";
import type { KernelOf } from "../../../compiler/kernel.js";
import { sizeOf } from "../../../ir/shape.js";
import { formatAccess } from "../listing.js";
import { bodyOf, endingIn } from "./body.js";
import type { Stage } from "./stage.js";

export function lowerTiles(kernel: KernelOf<"tilize" | "untilize">): Stage[] {
  const { anchor, output } = kernel;
  const [source] = anchor.operands;
  const isTilizing = anchor.op === "tilize";
  const [rowMajor, tiles] = isTilizing ? [source, output] : [output, source];
  const { shape } = rowMajor.view;
  const stage: Stage = {
    cost: 0,
    encode: (writer) =>
      writer
        .kernel("tiles", Number(isTilizing), dtypeNumber(source.buffer.dtype))
        .add(sizeOf(shape.slice(0, -2)), ...shape.slice(-2), rowMajor.slot, tiles.slot),
    list: () => [`anchor = ${anchor.op} ${formatAccess(source)}`],
  };
  return [endingIn(bodyOf(kernel), stage)];
}
