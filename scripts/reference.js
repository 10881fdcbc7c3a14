// Writes docs/reference.md from the types and doc comments of the public names.
import { writeFileSync } from "node:fs";
import { readModules } from "./reference/declarations.js";
import { markdownOf, undocumented } from "./reference/markdown.js";

const modules = readModules();
writeFileSync(new URL("../docs/reference.md", import.meta.url), markdownOf(modules));

const lacking = undocumented(modules);
if (lacking.length > 0) {
  console.error(`These public names need a doc comment: ${lacking.join(", ")}`);
  process.exitCode = 1;
}
