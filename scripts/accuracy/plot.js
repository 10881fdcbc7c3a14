// Draws error against input as an SVG, with a small panel for each op.

/**
 * @typedef {{ title: string, interval: import("#lib/ir/reference/accuracy.js").Interval, curves: Record<string, number[]> }} Panel
 * A curve is the largest error, in ULP, in each equal slice of the interval.
 */

const COLOURS = { "TT-NN": "#d1495b", CPU: "#8d99ae", card: "#00798c" };
const COLUMNS = 5;
const CELL = { width: 180, height: 140 };
const FRAME = { left: 38, top: 22, width: 132, height: 96 };
const LEGEND_HEIGHT = 36;
const DECADES = { lowest: -1, highest: 3 };
const GRID_LINES = [1, 10, 100];

/** @type {(x: number, y: number, words: string | number, attributes?: string) => string} */
const text = (x, y, words, attributes = "") => `<text x="${x}" y="${y}" ${attributes}>${words}</text>`;

function heightOf(/** @type {number} */ ulps) {
  const share = (Math.log10(ulps) - DECADES.lowest) / (DECADES.highest - DECADES.lowest);
  return Math.round(10 * FRAME.height * (1 - Math.min(Math.max(share, 0), 1))) / 10;
}

function drawCurve(/** @type {number[]} */ errors, /** @type {string} */ colour) {
  const points = errors.map(
    (ulps, slice) => `${(((slice + 0.5) / errors.length) * FRAME.width).toFixed(1)},${heightOf(ulps)}`,
  );
  return `<polyline points="${points.join(" ")}" fill="none" stroke="${colour}" stroke-width="1.3"/>`;
}

function drawPanel(/** @type {Panel} */ { title, interval, curves }, /** @type {number} */ index) {
  const x = (index % COLUMNS) * CELL.width + FRAME.left;
  const y = Math.floor(index / COLUMNS) * CELL.height + FRAME.top + LEGEND_HEIGHT;
  const grid = GRID_LINES.flatMap((ulps) => [
    `<path d="M0 ${heightOf(ulps)}h${FRAME.width}" stroke="#e4e4e4"/>`,
    text(-4, heightOf(ulps) + 3, ulps, 'text-anchor="end"'),
  ]);
  return [
    `<g transform="translate(${x} ${y})">`,
    text(0, -6, title, 'font-size="12" font-weight="bold"'),
    ...grid,
    `<rect width="${FRAME.width}" height="${FRAME.height}" fill="none" stroke="#bbb"/>`,
    ...Object.entries(COLOURS).flatMap(([name, colour]) =>
      curves[name] ? drawCurve(curves[name], colour) : [],
    ),
    text(0, FRAME.height + 12, interval[0]),
    text(FRAME.width, FRAME.height + 12, interval[1], 'text-anchor="end"'),
    "</g>",
  ].join("\n");
}

export function plot(/** @type {Panel[]} */ panels) {
  const width = COLUMNS * CELL.width;
  const height = Math.ceil(panels.length / COLUMNS) * CELL.height + LEGEND_HEIGHT;
  const legend = Object.entries(COLOURS).flatMap(([name, colour], index) => [
    `<path d="M${width - 300 + 100 * index} 19h22" stroke="${colour}" stroke-width="3"/>`,
    text(width - 272 + 100 * index, 23, name, 'font-size="13"'),
  ]);
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" font-family="sans-serif" font-size="10" fill="#222">`,
    `<rect width="${width}" height="${height}" fill="#fff"/>`,
    text(FRAME.left, 23, "Largest f32 error in ULP, against the input (cards: on ttsim)", 'font-size="14"'),
    ...legend,
    ...panels.map(drawPanel),
    "</svg>\n",
  ].join("\n");
}
