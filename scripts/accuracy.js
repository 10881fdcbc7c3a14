// Measures every op's error on the CPU and on ttsim, TT-NN's too, and rewrites the tables and the plot of docs/accuracy.md.
import { writeFile } from "node:fs/promises";
import { plot } from "./accuracy/plot.js";
import { nativeTable, panelsOf, peerTable, preciseTable } from "./accuracy/report.js";
import { survey } from "./accuracy/survey.js";
import { writeFigures } from "./figures.js";

const PLOT = new URL("../docs/accuracy.svg", import.meta.url);

const results = await survey();
const tables = { precise: preciseTable(results), native: nativeTable(results), peer: peerTable(results) };
for (const [name, table] of Object.entries(tables))
  writeFigures("accuracy.md", `npm run accuracy: ${name}`, table);
await writeFile(PLOT, plot(panelsOf(results)));
