// ttsim is stricter than the firmware of SDK 0.59 expects, and that SDK's simulated grids have one or two cores.

interface Patch {
  /** Paths under `tt_metal/`. */
  readonly files: readonly string[];
  readonly find: RegExp;
  readonly replacement: string;
}

const BLACKHOLE_DESCRIPTOR = "soc_descriptors/blackhole_140_arch.yaml";

function forBothChips(path: (chip: string) => string): string[] {
  return ["wormhole_b0", "blackhole"].map(path);
}

function dramView(channel: number): string {
  return `{ channel: ${channel}, eth_endpoint: 0, worker_endpoint: 0, address_offset: 0 }`;
}

export const PATCHES: readonly Patch[] = [
  // ttsim models only the first 32 overlay streams, which hold the circular buffers' counters.
  {
    files: ["hw/inc/wormhole/stream_io_map.h", "hw/inc/blackhole/stream_io_map.h"],
    find: /OPERAND_START_STREAM = 8/,
    replacement: "OPERAND_START_STREAM = 0",
  },
  // It refuses bit 11 of DBG_FEATURE_DISABLE, which is set for f32 straight to DST and for 32-bit integers.
  {
    files: forBothChips((chip) => `hw/ckernels/${chip}/metal/llk_api/llk_unpack_A_api.h`),
    find: /llk_unpack_dbg_feature_disable\(\);/g,
    replacement: "",
  },
  {
    files: forBothChips((chip) => `third_party/tt_llk/tt_llk_${chip}/common/inc/cunpack_common.h`),
    find: /reg_write\(RISCV_DEBUG_REG_DBG_FEATURE_DISABLE, 1 << 11\);/g,
    replacement: "",
  },
  // It clears DST's zero flags only in 32-bit mode. The base of DST must stay in the address, which this SDK
  // makes absolute: without it the other half is marked as written, and a matmul there adds to stale values.
  {
    files: ["third_party/tt_llk/tt_llk_blackhole/llk_lib/llk_math_eltwise_unary_datacopy.h"],
    find: /(TT_ZEROACC\(p_zeroacc::CLR_16), 0, /,
    replacement: "$1, 1, ",
  },
  // On Blackhole, this SDK's firmware cannot start its Ethernet cores or reach most of its DRAM endpoints.
  { files: [BLACKHOLE_DESCRIPTOR], find: /^eth:\s*\[[^\]]*\]/m, replacement: "eth: []" },
  {
    files: [BLACKHOLE_DESCRIPTOR],
    find: /^dram_views:\s*\[[^\]]*\]/m,
    replacement: `dram_views: [${dramView(0)}, ${dramView(4)}]`,
  },
  // The grids of real cards.
  {
    files: ["core_descriptors/wormhole_b0_versim_1x1_arch.yaml"],
    find: /start: \[.*\](\s*)end: \[.*\]/g,
    replacement: "start: [0, 0]$1end: [7, 7]",
  },
  {
    files: ["core_descriptors/blackhole_simulation_1x2_arch.yaml"],
    find: /end: \[1, 0\]/g,
    replacement: "end: [10, 9]",
  },
];
