// The options that SDK 0.59 gives its RISC-V compiler.

import { join } from "node:path";
import type { Chip } from "../../drivers/driver.js";

/** The five processors of a core, by their jobs. The last three each run a third of the compute kernel. */
export type Thread = "reader" | "writer" | "unpack" | "math" | "pack";

const PROCESSORS = { reader: "ncrisc", writer: "brisc", unpack: "trisc0", math: "trisc1", pack: "trisc2" };

const LANGUAGE = [
  ...["-std=c++17", "-flto", "-ffast-math", "-fno-use-cxa-atexit", "-fno-exceptions", "-Wall", "-Werror"],
  ...["-Wno-unknown-pragmas", "-Wno-deprecated-declarations", "-Wno-unused-variable", "-Wno-unused-function"],
  ...["multistatement-macros", "parentheses", "unused-but-set-variable"].map((name) => `-Wno-error=${name}`),
];

const COMMON_DEFINES = [
  "TENSIX_FIRMWARE",
  "KERNEL_BUILD",
  "LOCAL_MEM_EN=0",
  "NOC_MODE=0",
  "DISPATCH_MESSAGE_ADDR=0",
];

// The banks are those of an n150 and of a p100, whose counts are the costly kind: no power of two.
const CHIPS = {
  wormhole: {
    folder: "wormhole_b0",
    flags: ["-mcpu=tt-wh"],
    defines: [
      "NUM_DRAM_BANKS=12",
      "NUM_L1_BANKS=64",
      "LOG_BASE_2_OF_NUM_L1_BANKS=6",
      "PCIE_NOC_X=0",
      "PCIE_NOC_Y=3",
    ],
  },
  blackhole: {
    folder: "blackhole",
    flags: ["-mcpu=tt-bh", "-fno-rvtt-sfpu-replay"],
    defines: [
      "NUM_DRAM_BANKS=7",
      "NUM_L1_BANKS=110",
      "IS_NOT_POW2_NUM_L1_BANKS=1",
      "PCIE_NOC_X=2",
      "PCIE_NOC_Y=0",
    ],
  },
};

// A kernel is linked against the firmware, which is built only when a device opens. These stand in for it.
const LINKER = [
  ...["-nostartfiles", "-Wl,-z,max-page-size=16,-z,common-page-size=16,--emit-relocs"],
  "-Wl,--defsym=__fw_export_text_end=0x8000,--defsym=__fw_export_ldm_end=0xffb00000",
  "-Wl,--unresolved-symbols=ignore-all",
];

export function isCompute(thread: Thread): boolean {
  return thread !== "reader" && thread !== "writer";
}

function includeFolders(chip: Chip): string[] {
  const { folder } = CHIPS[chip];
  return [
    ...["..", ".", "include", "api", "api/tt-metalium", "hostdevcommon/api", "hw/inc", "hw/inc/debug"],
    ...[".", `${folder}_defines`, "noc"].map((name) => `hw/inc/${chip}/${name}`),
    ...["common", "llk_io", "llk_api", "llk_api/llk_sfpu"].map(
      (name) => `hw/ckernels/${folder}/metal/${name}`,
    ),
    ...["common/inc", "llk_lib"].map((name) => `third_party/tt_llk/tt_llk_${folder}/${name}`),
    ...["hw/firmware/src", "../runtime/sfpi/include"],
  ];
}

export function chipFlags(chip: Chip): string[] {
  const { flags, defines } = CHIPS[chip];
  const all = [...COMMON_DEFINES, `ARCH_${chip.toUpperCase()}`, "IS_NOT_POW2_NUM_DRAM_BANKS=1", ...defines];
  return [...flags, ...all.map((define) => `-D${define}`)];
}

export function threadFlags(thread: Thread): string[] {
  const processor = PROCESSORS[thread];
  if (isCompute(thread)) {
    const role = [`-DUCK_CHLKC_${thread.toUpperCase()}`, `-DNAMESPACE=chlkc_${thread}`];
    return ["-O3", `-DCOMPILE_FOR_TRISC=${processor.at(-1)}`, ...role];
  }
  const role = [`-DCOMPILE_FOR_${processor.toUpperCase()}`, `-DNOC_INDEX=${thread === "reader" ? 0 : 1}`];
  return ["-O2", "-fno-tree-loop-distribute-patterns", ...role];
}

function libraryObjects(chip: Chip, thread: Thread): string[] {
  if (thread === "writer") return ["noc.o", "substitutes.o"];
  return thread === "reader" && chip === "wormhole"
    ? ["wh-iram-start.o", "substitutes.o"]
    : ["substitutes.o"];
}

/** Compiles and links one thread, in a folder that holds its generated files. */
export function compilerArguments(root: string, chip: Chip, thread: Thread): string[] {
  const processor = PROCESSORS[thread];
  return [
    ...[...chipFlags(chip), ...LANGUAGE, ...threadFlags(thread), ...LINKER, "-I."],
    ...includeFolders(chip).map((folder) => `-I${join(root, "tt_metal", folder)}`),
    `-T${join(root, "runtime/hw/toolchain", chip, `kernel_${processor}.ld`)}`,
    join(root, "tt_metal/hw/firmware/src", `${processor.replace(/\d$/, "")}k.cc`),
    ...libraryObjects(chip, thread).map((name) => join(root, "runtime/hw/lib", chip, name)),
  ];
}
