import { findCards } from "./driver/cards.js";

const GIB = 2 ** 30;

/** A chip's DRAM by the name of its device, without opening it. That of a card which is not there is unknown, so infinite. */
export function capacityOf(name: string): number {
  const [kind, which] = name.split(":");
  const { chip, model } =
    kind === "tt" ? (findCards()[Number(which)]?.board.endpoints[0] ?? {}) : { chip: which, model: "" };
  if (chip === "wormhole") return 12 * GIB;
  if (chip === "blackhole") return (model?.startsWith("p100") ? 28 : 32) * GIB;
  return Infinity;
}
