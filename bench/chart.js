// A bar for each line of a table: how many times as fast as its rival tenstile is, on a logarithmic axis.
import { speedup } from "./report.js";

/** @import { Table } from "./report.js" */

const WIDTH = 760;
const LABEL_WIDTH = 300;
const MARGIN = 50;
const LINE_HEIGHT = 20;
const [WIN, LOSS, INK] = ["#1f6fb4", "#c8501e", "#222"];

/** @type {(x: number, y: number, content: string, attributes?: string) => string} */
function text(x, y, content, attributes = "") {
  const escaped = content.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
  return `<text x="${x.toFixed(1)}" y="${y + 14}" ${attributes}>${escaped}</text>`;
}

/** @type {(tables: Table[]) => string} */
export function chartOf(tables) {
  const compared = tables.filter(({ rival }) => rival);
  const doublings = compared.flatMap(({ rival, lines }) =>
    lines.map((line) => Math.log2(speedup(line, rival))),
  );
  const [low, high] = [Math.min(0, ...doublings), Math.max(1, ...doublings)];
  const place = (ratio) =>
    LABEL_WIDTH + ((Math.log2(ratio) - low) / (high - low)) * (WIDTH - LABEL_WIDTH - MARGIN);
  const level = place(1);

  const shapes = [];
  let y = 0;
  for (const { title, rival, lines } of compared) {
    y += LINE_HEIGHT / 2;
    shapes.push(text(10, y, `${title}: tenstile's speed, with ${rival} as 1`, 'font-weight="bold"'));
    y += LINE_HEIGHT;
    shapes.push(`<path d="M${level.toFixed(1)} ${y}v${lines.length * LINE_HEIGHT}" stroke="${INK}"/>`);
    for (const line of lines) {
      const ratio = speedup(line, rival);
      const bar = `M${level.toFixed(1)} ${y + LINE_HEIGHT / 2}H${place(ratio).toFixed(1)}`;
      const label = `${line.name}, ${line.threads} ${line.threads === 1 ? "thread" : "threads"}`;
      shapes.push(
        text(LABEL_WIDTH - 10, y, label, 'text-anchor="end"'),
        `<path d="${bar}" stroke="${ratio >= 1 ? WIN : LOSS}" stroke-width="14"/>`,
        text(Math.max(level, place(ratio)) + 5, y, `${ratio.toFixed(2)}x`),
      );
      y += LINE_HEIGHT;
    }
  }
  const size = `viewBox="0 0 ${WIDTH} ${y + LINE_HEIGHT / 2}" width="${WIDTH}"`;
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="12" fill="${INK}">
<rect width="100%" height="100%" fill="#fff"/>
${shapes.join("\n")}
</svg>
`;
}
