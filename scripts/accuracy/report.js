// Writes the tables of docs/accuracy.md.
import { TILE_FUNCTIONS } from "#lib/backends/tenstorrent/codegen/tile-functions.js";
import { SDK_VERSION } from "#lib/backends/tenstorrent/sdk/version.js";
import { PROMISED_ACCURACY } from "#lib/ir/reference/accuracy.js";
import { tableOf } from "../figures.js";

/**
 * @typedef {import("./survey.js").Survey} Survey
 * @typedef {import("./survey.js").Column} Column
 */

/** @type {(value: number) => string} */
const scientific = (value) => Number(value.toPrecision(2)).toExponential().replace("+", "");

/** @type {(value: number) => string} */
const short = (value) =>
  value === 0 || (Math.abs(value) >= 1e-3 && Math.abs(value) <= 1e3)
    ? String(Number(value.toPrecision(3)))
    : scientific(value);

/** @type {(value: number) => string} */
const ulps = (value) => (value < 10 ? value.toFixed(2) : short(value));

/** @type {(box: ReadonlyArray<readonly number[]>) => string} */
const rangeOf = (box) => box.map((interval) => interval.map(short).join(" to ")).join(" by ");

/** One figure if the chips agree, else Wormhole's and then Blackhole's. */
function onChips(
  /** @type {Column[]} */ columns,
  /** @type {string} */ name,
  /** @type {string} */ field,
  show = ulps,
) {
  return [...new Set(columns.map((column) => show(column.get(name)[field])))].join(" / ");
}

export function preciseTable(/** @type {Survey} */ { cpu, precise }) {
  const rows = PROMISED_ACCURACY.map(({ name, ulps: bound }) => [
    `\`${name}\``,
    bound,
    ...["f32", "bf16"].flatMap((dtype) => [onChips([cpu], name, dtype), onChips(precise, name, dtype)]),
  ]);
  return tableOf([["Op", "Bound in f32", "f32, CPU", "f32, card", "bf16, CPU", "bf16, card"], ...rows]);
}

export function nativeTable(/** @type {Survey} */ { native }) {
  const rows = Object.entries(TILE_FUNCTIONS).map(([op, { name, domain, relative, absolute }]) => [
    `\`${op}\``,
    `\`${name}\``,
    rangeOf(domain),
    onChips(native, op, "f32"),
    onChips(native, op, "bf16"),
    [absolute > 0 && short(absolute), relative > 0 && `${short(relative)} y`].filter(Boolean).join(" + "),
    onChips(native, op, "share", (share) => `${Math.round(100 * share)}%`),
  ]);
  return tableOf([
    ["Op", "Tile function", "Domain", "f32, ULP", "bf16, ULP", "Recorded bound", "Reached"],
    ...rows,
  ]);
}

export function peerTable(/** @type {Survey} */ { precise, ttnn }) {
  const rows = PROMISED_ACCURACY.map(({ name, focus }) => [
    `\`${name}\``,
    rangeOf(focus),
    onChips(precise, name, "inFocus"),
    onChips(ttnn, name, "inFocus"),
  ]);
  return tableOf([["Op", "Range", "tenstile", `TT-NN ${SDK_VERSION}`], ...rows]);
}

/** @type {(survey: Survey) => import("./plot.js").Panel[]} */
export function panelsOf({ cpu, precise, ttnn }) {
  const worstCurve = (/** @type {Column[]} */ columns, /** @type {string} */ name) =>
    columns[0]
      .get(name)
      ?.curve.map((_, slice) => Math.max(...columns.map((column) => column.get(name).curve[slice])));
  return PROMISED_ACCURACY.map(({ name, focus }) => ({
    title: name,
    interval: focus[0],
    curves: {
      CPU: worstCurve([cpu], name),
      card: worstCurve(precise, name),
      "TT-NN": worstCurve(ttnn, name),
    },
  }));
}
