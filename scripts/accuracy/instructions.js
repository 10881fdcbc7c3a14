// Counts the vector instructions that an op takes for a row of 32 elements, in the SDK compiler's output.
import { emitExpression } from "#lib/backends/tenstorrent/expression/emit.js";
import { inlineHeaders } from "#lib/backends/tenstorrent/sources.js";
import { compileThread } from "#lib/sdk/compile.js";

const SDK_VERSION = "0.59.0";

/** What each tile function does to one row. */
const SDK_ROWS = {
  exp: "calculate_exponential<false, false, 1>(1)",
  log: "calculate_log<false, false, 1>(0)",
  tanh: "calculate_tanh<false, 1>()",
  gelu: "calculate_gelu<false, 1>()",
};

const SDK_HEADERS = [
  "compute_kernel_api.h",
  "compute_kernel_api/eltwise_unary/exp.h",
  "compute_kernel_api/eltwise_unary/gelu.h",
];

/** @typedef {import("#lib/backends/tenstorrent/expression/code.js").ExpressionCode} ExpressionCode */

/** @type {(op: string, dtype: string) => ExpressionCode} */
function ourCode(op, dtype) {
  const steps = [
    { op: "head", lane: "f32", args: [] },
    { op, lane: "f32", args: [0] },
  ];
  const context = { name: `${op}_${dtype}`, math: "precise", sdkVersion: SDK_VERSION, roundTo: dtype };
  return emitExpression({ steps, operands: [], scalars: [] }, context);
}

/** @type {(op: string) => Pick<ExpressionCode, "headers" | "definitions" | "statements">} */
function sdkCode(op) {
  const definitions = `[[gnu::noinline, gnu::flatten]] void ${op}_sdk_pass() { ckernel::sfpu::${SDK_ROWS[op]}; }`;
  return { headers: SDK_HEADERS, definitions, statements: [`${op}_sdk_pass();`] };
}

/** From the row's first load to its last store. */
function countIn(/** @type {string} */ assembly, /** @type {string} */ name) {
  const listing = assembly.match(new RegExp(`${name}_pass\\(\\).*>:\\n[^]*?\\sret\\n`))?.[0] ?? "";
  const mnemonics = Array.from(listing.matchAll(/^\s*\w+:\s+(\w+)/gm), ([, mnemonic]) => mnemonic);
  const row = mnemonics.slice(mnemonics.indexOf("sfpload"), mnemonics.lastIndexOf("sfpstore") + 1);
  if (row.length === 0 || row.some((mnemonic) => /^(b|j|ttreplay)/.test(mnemonic))) {
    throw new Error(`${name} is not straight-line code:\n${listing}`);
  }
  return row.filter((mnemonic) => mnemonic.startsWith("sfp")).length;
}

/**
 * For Blackhole, whose compiler folds no instructions into replays.
 * @type {() => Promise<{ op: string, f32: number, bf16: number, sdk: number }[]>}
 */
export async function countInstructions() {
  const ops = Object.keys(SDK_ROWS);
  const codes = ops.flatMap((op) => [ourCode(op, "f32"), ourCode(op, "bf16"), sdkCode(op)]);
  const source = [
    ...["prelude/compute.h", ...codes.flatMap(({ headers }) => headers)].map(
      (header) => `#include "${header}"`,
    ),
    ...codes.map(({ definitions }) => definitions),
    `void kernel_main() { ${codes.flatMap(({ statements }) => statements).join(" ")} }`,
  ].join("\n");
  const compute = {
    source: inlineHeaders(source, SDK_VERSION),
    fidelity: "HiFi4",
    dst32: true,
    fullSync: false,
  };
  const program = {
    cores: { columns: 1, rows: 1 },
    circularBuffers: [],
    semaphores: 0,
    reader: "",
    writer: "",
    compute,
  };
  const { assembly } = await compileThread(program, "blackhole", "math", { assembly: true });
  return ops.map((op) => ({
    op,
    f32: countIn(assembly, `${op}_f32`),
    bf16: countIn(assembly, `${op}_bf16`),
    sdk: countIn(assembly, `${op}_sdk`),
  }));
}
