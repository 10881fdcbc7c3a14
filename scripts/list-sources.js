// Prints the C++ sources under the given folders, for binding.gyp, which cannot search.
// `--simd` asks for those that are built once for each instruction set, which are otherwise left out.
import { parseArgs } from "node:util";
import { filesIn } from "./tools.js";

const { values, positionals } = parseArgs({ options: { simd: { type: "boolean" } }, allowPositionals: true });
console.log(filesIn(positionals, values.simd ? /\.simd\.cpp$/ : /(?<!\.simd)\.cpp$/).join("\n"));
