// Measures every op's error on the CPU and on ttsim, TT-NN's too, and rewrites the tables and the plot of docs/accuracy.md.
import { readFile, writeFile } from "node:fs/promises";
import { plot } from "./accuracy/plot.js";
import { nativeTable, panelsOf, peerTable, preciseTable } from "./accuracy/report.js";
import { survey } from "./accuracy/survey.js";

const PAGE = new URL("../docs/accuracy.md", import.meta.url);
const PLOT = new URL("../docs/accuracy.svg", import.meta.url);

const results = await survey();
const tables = { precise: preciseTable(results), native: nativeTable(results), peer: peerTable(results) };

const page = await readFile(PAGE, "utf8");
const marked = /(<!-- npm run accuracy: (\w+) -->\n)[\s\S]*?(<!-- end -->)/g;
await writeFile(
  PAGE,
  page.replace(marked, (_, start, name, end) => `${start}${tables[name]}\n${end}`),
);
await writeFile(PLOT, plot(panelsOf(results)));
