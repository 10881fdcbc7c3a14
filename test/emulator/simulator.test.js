// The emulator against the real SDK on Tenstorrent's simulator, bit for bit.
import { expect } from "chai";
import { TILE_BYTES } from "#lib/backends/tenstorrent/driver/driver.js";
import { openSimulatorDriver } from "#lib/backends/tenstorrent/driver/metalium.js";
import { DEVICE_NAMES } from "../support/devices.js";
import {
  bitsOf,
  CHIPS,
  COPY,
  compute,
  floatsOf,
  MATMUL,
  OUTPUT,
  runCompute,
  runVector,
  TILE,
  useEmulator,
} from "./harness.js";
import { anyFloat, floatWith, modestFloat, randomWords } from "./samples.js";

const bits = (integer) => `r = as<vFloat>(${integer});`;
const flags = (conditions) =>
  `vInt set = 0; ${conditions.map((holds, at) => `v_if (${holds}) { set |= ${1 << at}; } v_endif;`).join(" ")} ${bits("set")}`;
const comparisons = (left, right) =>
  flags(["==", "!=", "<", "<=", ">", ">="].map((operator) => `${left} ${operator} ${right}`));
const throughDst = (store, load) => `${store}; r = ${load};`;
const RAW_LOAD = "as<vFloat>(raw(0))";

const VECTOR_STATEMENTS = {
  arithmetic: [
    "r = __builtin_rvtt_sfpmad(a.get(), b.get(), c.get(), 0);",
    "r = a * b;",
    "r = -a;",
    ...["i + j", "i - j", "i & j", "i | j", "i ^ j", "~i", "-i", "i << 7", "vUInt(i) >> 9"].map(bits),
    ...[
      "shft(vUInt(i), j)",
      "sfpi::abs(i)",
      "lz(i)",

      "vInt(vConstTileId) + j",
    ].map(bits),
  ],
  "fields and conversions": [
    ...["exexp(a)", "exexp(a, ExponentMode::Biased)", "exman(a)", "exman(a, MantissaMode::WithUnitBit)"].map(
      bits,
    ),
    ...["setexp(a, j)", "setman(a, vUInt(j))", "addexp(a, -3)", "copysgn(a, b)", "setsgn(a, 1)"].map(
      (call) => `r = ${call};`,
    ),
    "r = sfpi::abs(a);",
    "r = convert<vFloat>(as<vSMag>(i), RoundMode::Nearest);",
    "r = convert<vFloat16b>(a, RoundMode::Nearest);",
  ],
  conditions: [
    comparisons("a", "b"),
    comparisons("a", "0.0f"),
    comparisons("a", "1.5f"),
    comparisons("i", "j"),
    comparisons("i", "0x3fc00000"),
    flags(["i < 0 && j < 0", "i < 0 || j < 0", "!(i < 0) && j >= 0"]),
    "v_if (i < 0) { v_if (j < 0) { r = a; } v_else { r = b; } v_endif; } v_elseif (j < 0) { r = c; } v_else { r = 2.0f; } v_endif;",
  ],
  "moves between lanes and DST": [
    "r = min(a, b);",
    "r = max(a, b);",
    "swap(a, b); r = a;",
    "r = subvec_shflror1(a);",
    "subvec_transp(a, b, c, r); r = b;",
    throughDst("dst_reg[0] = b", RAW_LOAD),
    throughDst("dst_reg[0] = j", RAW_LOAD),
    throughDst("v_if (j < 0) { dst_reg[0] = c; } v_endif", RAW_LOAD),
    `vInt loaded = dst_reg[0]; ${bits("loaded")}`,
  ],
};

const words = (tiles, make) => Uint32Array.from({ length: tiles * TILE }, (_, at) => make(at));

/** Half of any size and half modest. The addend is by turns anything, near the product, and nearly its negative. */
function vectorOperands() {
  const next = randomWords(1);
  const make = (at) => (at < 4 * TILE ? anyFloat(next) : modestFloat(next));
  const [left, right] = [words(8, make), words(8, make)];
  const factors = floatsOf(right);
  const products = bitsOf(floatsOf(left).map((value, at) => value * factors[at]));
  const addend = (at) =>
    [
      make(at),
      floatWith(next, (products[at] >>> 23) + (next() % 9) - 4),
      (products[at] ^ (1 << 31)) + (next() % 3),
    ][at % 3];
  return [left, right, words(8, addend)];
}

function sample(format, tiles, make, seed) {
  const next = randomWords(seed);
  if (format === "bf16") return Uint16Array.from(words(tiles, () => make(next) >>> 16));
  if (!format.startsWith("bfp")) return words(tiles, () => make(next));
  const isExponent = (at) => at % TILE_BYTES[format] < 64;
  return Uint8Array.from({ length: tiles * TILE_BYTES[format] }, (_, at) =>
    isExponent(at) ? make(next) >>> 23 : next(),
  );
}

/** Half of the tiles are modest, and half hold anything. */
function input(format, seed, unpackToDst = false) {
  const halves = [modestFloat, anyFloat].map((make) => sample(format, 2, make, seed));
  return { format, unpackToDst, data: halves[0].constructor.of(...halves[0], ...halves[1]) };
}

const twice = (call) => `${call}(0, 1, 0, 0, 0); ${call}(0, 1, 0, 0, 0);`;
const ELEMENTWISE_CALLS = [
  ...["add", "sub", "mul"].map((op) => `${op}_init(0, 1); ${twice(`${op}_tiles`)}`),
  `add_init(0, 1, true); ${twice("add_tiles")}`,
  `mul_init(0, 1, false); ${twice("mul_tiles")}`,
  `sub_bcast_cols_init(0, 1); ${twice("sub_tiles_bcast_cols")}`,
  `mul_bcast_rows_init(0, 1); ${twice("mul_tiles_bcast_rows")}`,
];
const ELEMENTWISE = compute(
  `compute_kernel_hw_startup(0, 1, ${OUTPUT});
  for (uint32_t tile = 0; tile < argument(0); tile++) {
    for (uint32_t input = 0; input < 2; input++) cb_wait_front(input, 1);
    ${ELEMENTWISE_CALLS.map((calls) => `tile_regs_acquire(); ${calls} pack_first_tile();`).join("\n")}
    for (uint32_t input = 0; input < 2; input++) cb_pop_front(input, 1);
  }`,
  { headers: ["eltwise_binary", "bcast"] },
);

/** Packs a tile of the first input, and adds one of the second to it. */
const ACCUMULATE = compute(`
  compute_kernel_hw_startup(0, ${OUTPUT});
  copy_init(0);
  for (uint32_t tile = 0; tile < argument(0); tile++) {
    cb_reserve_back(${OUTPUT}, 1);
    for (uint32_t input = 0; input < 2; input++) {
      cb_wait_front(input, 1);
      tile_regs_acquire();
      copy_tile(input, 0, 0);
      tile_regs_commit();
      tile_regs_wait();
      pack_reconfig_l1_acc(input);
      pack_tile<true>(0, ${OUTPUT}, 0);
      tile_regs_release();
      cb_pop_front(input, 1);
    }
    cb_push_back(${OUTPUT}, 1);
  }`);

function expectSameBits(actual, wanted, what) {
  const differing = [...wanted.keys()].filter((at) => actual[at] !== wanted[at]);
  const shown = differing
    .slice(0, 4)
    .map((at) => `[${at}] ${actual[at].toString(16)} for ${wanted[at].toString(16)}`);
  expect(shown, `${what}: ${differing.length} of ${wanted.length} words differ`).to.deep.equal([]);
}

for (const chip of CHIPS.filter((name) => DEVICE_NAMES.includes(`simulator:${name}`))) {
  describe(`the emulator beside the simulator: ${chip}`, function () {
    this.timeout(600_000);
    const emulator = useEmulator(chip);
    let simulator;
    before(async () => {
      simulator = await openSimulatorDriver(chip);
    });
    after(() => simulator?.close());

    const onBoth = (run) => Promise.all([run(emulator.driver), run(simulator)]);
    const agree = async (...call) =>
      expectSameBits(...(await onBoth((driver) => runCompute(driver, ...call))), "tiles");

    it("has a corner of the unharvested grid, and promises no more L1", () => {
      const { chip, nocColumns, nocRows, l1Bytes, dramBanks, coresNearDram } = simulator.info;
      const { columns, rows } = emulator.driver.info.grid;
      expect(emulator.driver.info).to.deep.include({
        chip,
        nocColumns: nocColumns.slice(0, columns),
        nocRows: nocRows.slice(0, rows),
        dramBanks,
        coresNearDram: coresNearDram.map(({ column, row }) => ({ column, row: Math.min(row, rows - 1) })),
      });
      expect(emulator.driver.info.l1Bytes).to.be.at.most(l1Bytes);
    });

    for (const [group, statements] of Object.entries(VECTOR_STATEMENTS)) {
      it(`vector unit: ${group}`, async () => {
        const operands = vectorOperands();
        const [actual, wanted] = await onBoth((driver) => runVector(driver, statements, operands));
        for (const [index, statement] of statements.entries())
          expectSameBits(actual[index], wanted[index], statement);
      });
    }

    const copies = [
      ["f32", "f32", { unpackToDst: true }],
      ["f32", "bf16", { unpackToDst: true }],
      ["f32", "bfp8_b", { unpackToDst: true }],
      ["i32", "i32", {}],
      ["f32", "f32", {}],
      ["f32", "f32", { transpose: true }],
      ["f32", "bf16", { startUpOn: OUTPUT }],
      ["bf16", "f32", {}],
      ["bfp8_b", "f32", {}],
      ["bfp4_b", "f32", {}],
      ["bf16", "bf16", { dst32: false }],

      ["bf16", "bfp8_b", { dst32: false, transpose: true }],
    ];
    for (const [format, output, options] of copies) {
      it(`unpacks ${format} and packs ${output} ${JSON.stringify(options)}`, () => {
        const { unpackToDst, transpose = false, dst32 = true, startUpOn = 0 } = options;
        return agree(COPY, [input(format, 2, unpackToDst)], {
          output,
          dst32,
          common: [transpose, startUpOn],
        });
      });
    }

    it("adds in L1 as it packs", () => agree(ACCUMULATE, [input("f32", 7, true), input("f32", 8, true)]));

    const elementwise = [
      ["f32", "f32", {}],
      ["bf16", "f32", { fidelity: "HiFi2" }],
      ["bf16", "bfp8_b", { fidelity: "HiFi3", dst32: false, output: "bf16" }],
    ];
    for (const [first, second, options] of elementwise) {
      it(`combines the elements of ${first} and ${second} ${JSON.stringify(options)}`, () =>
        agree(ELEMENTWISE, [input(first, 5), input(second, 6)], {
          ...options,
          outputsPerTile: ELEMENTWISE_CALLS.length,
        }));
    }

    const products = [
      ["f32", "f32", { fidelity: "HiFi4" }],
      ["f32", "bf16", { fidelity: "HiFi3", transpose: true }],
      ["bf16", "f32", { fidelity: "HiFi4", startUpOn: OUTPUT }],
      ["bf16", "bfp8_b", { fidelity: "HiFi2", fullSync: true }],
      ["bf16", "bf16", { fidelity: "LoFi" }],
      ["bf16", "bf16", { fidelity: "HiFi4", dst32: false, output: "bf16" }],
    ];
    for (const [left, right, options] of products) {
      it(`multiplies ${left} by ${right} ${JSON.stringify(options)}`, () => {
        const { transpose = false, startUpOn = 0, ...settings } = options;
        const operands = [input(left, 3), input(right, 4)];
        // Rows that repeat take a short cut in the emulator.
        operands[0].data.fill(operands[0].data[1], 64, 512);
        return agree(MATMUL, operands, {
          ...settings,
          outputsPerTile: 1 / 2,
          common: [2, transpose, startUpOn],
        });
      });
    }
  });
}
