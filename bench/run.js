// npm run bench -- [filter] [--device NAME] [--threads N] [--write]
import { fork } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { InvalidArgumentError, Option, program } from "commander";
import { withProgressBar } from "../dist/support/progress.js";
import { writeFigures } from "../scripts/figures.js";
import { chartOf } from "./chart.js";
import { installMissingPeers } from "./peers.js";
import { describeMachine, markdownOf } from "./report.js";

/** @import { Measurement, Settings } from "./measure.js" */

const CHART = new URL("../docs/performance.svg", import.meta.url);
const ENLARGEMENT = 10;

/** @type {(row: { name: string, model?: object }, settings: Settings) => Promise<Measurement>} */
async function measure({ name, model }, settings) {
  const child = fork(new URL(model ? "weigh.js" : "measure.js", import.meta.url), [
    JSON.stringify({ name, settings }),
  ]);
  let measurement;
  child.on("message", (message) => {
    measurement = message;
  });
  await once(child, "close");
  return measurement ?? program.error(`"${name}" failed`);
}

/** @type {(section: import("./rows/index.js").Section, device: string, counts: number[]) => Promise<import("./report.js").Table>} */
async function measureSection({ title, rival, rows }, device, counts) {
  const lines = [];
  await withProgressBar(async (bar) => {
    for (const threads of rival ? counts : counts.slice(-1)) {
      for (const row of rows) {
        const { name, model } = row;
        bar.show(`${name}, threads: ${threads}`);
        const measured = await measure(row, { device, threads, scale: 1 });
        const enlarged =
          rival || model ? undefined : await measure(row, { device, threads, scale: ENLARGEMENT });
        lines.push({ name, threads, measured, enlarged });
      }
    }
  });
  return { title, rival, lines };
}

/** @type {(text: string) => number} */
function parseCount(text) {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("Expected a whole number above 0.");
  return Number(text);
}

program
  .name("npm run bench --")
  .argument("[filters...]", "run only the rows whose names contain one of these")
  .option("--device <name>", "where tenstile runs; its peers stay on the CPU", "cpu")
  .option("--threads <count>", "only this many threads, in place of 1 and all", parseCount)
  .addOption(new Option("--write", "put the figures in docs/performance.md").conflicts("threads"))
  .parse();
const { device, threads, write } = program.opts();
const filters = program.args;

installMissingPeers();
const { SECTIONS, ROWS } = await import("./rows/index.js");
const isWanted = ({ name }) => filters.length === 0 || filters.some((filter) => name.includes(filter));
if (!ROWS.some(isWanted))
  program.error(`No row matches. They are:\n${ROWS.map(({ name }) => name).join("\n")}`);

const counts = threads ? [threads] : [...new Set([1, availableParallelism()])];
const tables = [];
const machine = describeMachine(device);
console.log(machine);
for (const section of SECTIONS.filter(({ rows }) => rows.some(isWanted))) {
  tables.push(await measureSection({ ...section, rows: section.rows.filter(isWanted) }, device, counts));
  console.log(markdownOf(tables.at(-1)));
}
if (write) {
  const command = ["npm run bench -- --write", ...filters.map((filter) => JSON.stringify(filter))].join(" ");
  const figures = [`From \`${command}\`.`, machine, ...tables.map(markdownOf)].join("\n");
  writeFigures("performance.md", "npm run bench", figures);
  writeFileSync(CHART, chartOf(tables));
}
