// Does every header and function that our kernels use exist in today's SDK, with those parameters?
//
// SDK 0.59's compiler parses each kernel against the new headers. The wheel lacks those of SFPI, so the old
// ones stand in, with the old prelude/vector.h, and of the new one only the names are checked.
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readKernelFile } from "#lib/backends/tenstorrent/sources.js";
import { PACKAGE_ROOT } from "#lib/native/addon.js";
import { chipFlags, isCompute, threadFlags } from "#lib/sdk/compile/flags.js";
import { generatedFiles } from "#lib/sdk/compile/generated.js";
import { threadsOf } from "#lib/sdk/compile.js";
import { requireSdk } from "#lib/sdk/find.js";
import { CHECKED_VERSION } from "#lib/sdk/tested.js";
import { runTool } from "#lib/sdk/tool.js";
import { catalogue } from "../../test/tenstorrent/catalogue.js";

const NEW_VECTOR_PRELUDE = /\/\/ ---- (kernels\/prelude\/sdk-current\/vector\.h)\n.*\/\/ ---- end of \1\n/s;
/** In the headers of SFPI 7.71, though no kernel of the SDK calls it. */
const UNUSED_BY_THE_SDK = ["lz"];
/** How SDK 0.59 spelled this call. If the check lets it through, the check is broken. */
const CANARY = "\nvoid canary() { ckernel::matmul_tiles(0, 1, 0, 0, 0, false); }\n";

function includeFolders(chip) {
  const folder = chip === "wormhole" ? "wormhole_b0" : chip;
  return [
    ...["..", ".", "api", "hostdevcommon/api", "hw/inc", "hw/inc/internal", "hw/inc/internal/tt-1xx"],
    ...[".", `${folder}_defines`, "noc"].map((name) => `hw/inc/internal/tt-1xx/${chip}/${name}`),
    ...["common", "llk_io", "llk_api", "llk_api/llk_sfpu"].map(
      (name) => `hw/ckernels/${folder}/metal/${name}`,
    ),
    ...["common", "tools/include", `tt_llk_${folder}/common/inc`, `tt_llk_${folder}/llk_lib`].map(
      (name) => `tt-llk/${name}`,
    ),
  ];
}

/** Today's SDK writes one header where 0.59 wrote eight, and has a few more entries in it. */
function descriptors(program, thread) {
  const headers = Object.entries(generatedFiles(program, thread)).filter(([name]) => name.endsWith(".h"));
  const faces = ["unpack", "pack"].flatMap((direction) =>
    ["r", "c"].map((side) => `constexpr uint8_t ${direction}_num_faces_${side}_dim[32] = {};\n`),
  );
  const text = headers.map(([, header]) => header).join("");
  const typed = text.replace(/std::int32_t (MATH_FIDELITY = )(\d)/, "auto $1ckernel::MathFidelity($2)");
  const extra = `${faces.join("")}constexpr bool UnpackToDestEn = true;\n`;
  return `#pragma once\n${isCompute(thread) ? typed : text}${extra}`;
}

function translationUnit(program, thread) {
  const source = program[thread] ?? program.compute.source;
  const ours = `#line 1\n${source.replace(NEW_VECTOR_PRELUDE, readKernelFile("prelude/sdk-0.59/vector.h"))}`;
  if (!isCompute(thread)) return `#include "internal/firmware_common.h"\n${ours}`;
  const before = [
    "internal/firmware_common.h",
    "ckernel.h",
    "ckernel_gpr_map.h",
    "llk_param_structs.h",
    "llk_defs.h",
  ];
  const includes = before.map((name) => `#include "${name}"\n`).join("");
  return `#define TRISC_${thread.toUpperCase()}\n${includes}using namespace ckernel;\n#include "chlkc_descriptors.h"\n${ours}`;
}

async function errorsOf(root, { chip, thread, program }) {
  const sfpi = join(requireSdk().root, "runtime/sfpi");
  const cwd = mkdtempSync(join(tmpdir(), "tenstile-check-"));
  writeFileSync(join(cwd, "chlkc_descriptors.h"), descriptors(program, thread));
  writeFileSync(join(cwd, "kernel.cpp"), translationUnit(program, thread));
  const args = [
    ...[
      "-std=c++20",
      "-fsyntax-only",
      "-w",
      ...chipFlags(chip),
      ...threadFlags(thread),
      "-DPROCESSOR_INDEX=0",
      "-DPROGRAMMABLE_CORE_TYPE=0",
    ],
    ...[
      "-I.",
      ...includeFolders(chip).map((name) => `-I${join(root, "tt_metal", name)}`),
      `-I${sfpi}/include`,
    ],
  ];
  const compiler = join(sfpi, "compiler/bin/riscv32-tt-elf-g++");
  const options = { cwd, failure: "COMPILE_FAILED", ifMissing: "Run: npm run sdk" };
  return runTool(compiler, [...args, "kernel.cpp"], options)
    .then(
      () => [],
      ({ message }) => message.match(/.*error.*/g) ?? [message],
    )
    .finally(() => rmSync(cwd, { recursive: true }));
}

/** One program for each set of our headers: programs with the same set differ only in the math that they call. */
function jobsFor(chip) {
  const jobs = new Map();
  for (const { name, program } of catalogue(chip, CHECKED_VERSION)) {
    for (const thread of threadsOf(program)) {
      const headers = (program[thread] ?? program.compute.source).match(/^\/\/ ---- kernels\/(?!math).*/gm);
      jobs.set(`${thread} ${headers}`, { name, chip, thread, program });
    }
  }
  return [...jobs.values()];
}

export async function checkKernels(root) {
  const jobs = ["wormhole", "blackhole"].flatMap(jobsFor);
  const problems = [];
  for (const job of jobs) {
    problems.push(
      ...(await errorsOf(root, job)).map((error) => `${job.chip}, ${job.name}, ${job.thread}: ${error}`),
    );
  }
  const job = jobs.find(({ thread }) => thread === "math");
  const compute = { ...job.program.compute, source: job.program.compute.source + CANARY };
  const caught = await errorsOf(root, { ...job, program: { ...job.program, compute } });
  if (!/matmul_tiles/.test(caught.join())) problems.push("a call with an argument too many went unnoticed");
  return { checked: `${jobs.length} kernel threads, parsed against its headers`, problems };
}

function textUnder(folder) {
  const names = readdirSync(folder, { recursive: true }).filter((name) => name.endsWith(".h"));
  return names.map((name) => readFileSync(join(folder, name), "utf8")).join("\n");
}

/** The nearest thing to SFPI's headers in the wheel is the SDK's own use of them. */
export function checkVectorNames(root) {
  const theirs = textUnder(join(root, "tt_metal")).replace(/\/\/[^\n]*|\/\*.*?\*\//gs, "");
  const words = new Set([...theirs.match(/\w+/g), ...UNUSED_BY_THE_SDK]);
  const prelude = readKernelFile("prelude/sdk-current/vector.h");
  const [, renamed] = /namespace tenstile::sfpi \{(.*)\} {2}\/\/ namespace tenstile::sfpi/s.exec(prelude);
  const ours = ["math", "compute"].map((name) => textUnder(join(PACKAGE_ROOT, "kernels", name))).join();
  const direct = ours
    .match(/(?<=sfpi::)\w+|__builtin_rvtt_sfpmad/g)
    .filter((name) => !new RegExp(` ${name}[ (]`).test(renamed));
  const names = new Set([...direct, ...prelude.match(/(?<=::sfpi::(?:\w+::)?)\w+/g)]);
  return {
    checked: `${names.size} names of SFPI, looked for in the SDK's own kernels`,
    problems: [...names].filter((name) => !words.has(name)).map((name) => `the SDK never uses sfpi::${name}`),
  };
}
