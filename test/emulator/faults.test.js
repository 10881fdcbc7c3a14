// Each fault is one edit to a program that works.
import { expect } from "chai";
import { failureOf, TILE, useEmulator } from "./harness.js";
import { BROADCASTER, DOUBLER, edit, insertBefore, remove, run, VALUES } from "./programs.js";

const withBuffer = (added) => (program) => ({
  ...program,
  circularBuffers: [...program.circularBuffers, added],
});

const READ = "noc_async_read(page(0, 4096, tile), get_write_ptr(0), 4096);";
const READ_BARRIER = "noc_async_read_barrier();";
const WRITE_BARRIER = "noc_async_write_barrier();";
const ACQUIRE = "tile_regs_acquire();";
const COPY = "copy_tile(0, 0, 0);";
const SCALE = "MATH((on_faces(scale)));";

/** Rows of what is wrong, the edit, and the report. */
const FAULTS = {
  "circular buffers": [
    [
      "too few tiles pushed",
      edit("reader", "tile < 4", "tile < 3"),
      /Deadlock.*core \(0, 0\), compute kernel: waits in cb_wait_front for 1 tiles of circular buffer 0, which holds 0 of 3/s,
    ],
    [
      "too few tiles popped",
      remove("writer", "cb_pop_front(16, 1);"),
      /Deadlock.*core \(0, 0\), compute kernel: waits in cb_reserve_back for 1 tiles of circular buffer 16, which holds 2 of 2/s,
    ],
    [
      "a tile that nothing takes",
      edit("writer", "tile < 4", "tile < 3"),
      /core \(0, 0\), compute kernel: pushed 1 more tiles to circular buffer 16 than any kernel waited for/,
    ],
    [
      "a block that wraps",
      edit("reader", "cb_reserve_back(0, 1)", "cb_reserve_back(0, 2)"),
      /core \(0, 0\), reader kernel: cb_reserve_back: a block of 2 tiles wraps around the end of circular buffer 0/,
    ],
    [
      "a block larger than the buffer",
      edit("writer", "cb_wait_front(16, 1)", "cb_wait_front(16, 3)"),
      /writer kernel: cb_wait_front: a block of 3 tiles can never fit circular buffer 16/,
    ],
    [
      "a push with no reserve",
      remove("reader", "cb_reserve_back(0, 1);"),
      /reader kernel: cb_push_back of 1 tiles to circular buffer 0, with 0 reserved/,
    ],
    [
      "a pop with no wait",
      edit("compute", "cb_pop_front(0, 1)", "cb_pop_front(0, 2)"),
      /compute kernel: cb_pop_front of 2 tiles from circular buffer 0, with 1 waited for/,
    ],
    [
      "an unpack with no wait",
      remove("compute", "cb_wait_front(0, 1);"),
      /compute kernel: copy_tile reads tile 0 of circular buffer 0, with 0 waited for/,
    ],
    [
      "a pack with no reserve",
      remove("compute", "cb_reserve_back(16, 1);"),
      /compute kernel: pack_tile writes tile 0 of circular buffer 16, with 0 reserved/,
    ],
    [
      "a transfer onto tiles that wait to be popped",
      edit("reader", "get_write_ptr(0)", "get_read_ptr(0)"),
      /reader kernel: overwrites tile 0 of circular buffer 0, which is pushed but not popped/,
    ],
    [
      "two producers",
      insertBefore("writer", WRITE_BARRIER, "cb_reserve_back(0, 1);"),
      /writer kernel: cb_reserve_back on circular buffer 0, whose pointer only the reader kernel keeps/,
    ],
  ],
  "start-up and inits": [
    [
      "no start-up",
      remove("compute", "compute_kernel_hw_startup(0, 16);"),
      /core \(0, 0\), compute kernel: .* comes before the hardware start-up/,
    ],
    [
      "a second start-up",
      insertBefore("compute", ACQUIRE, "compute_kernel_hw_startup(0, 16);"),
      /compute kernel: compute_kernel_hw_startup is called a second time/,
    ],
    [
      "a copy with no init",
      remove("compute", "copy_init(0);"),
      /compute kernel: copy_tile on circular buffer 0 needs the init for a copy through SrcA, but the last init was for nothing/,
    ],
    [
      "a copy after the init of a matmul",
      insertBefore("compute", ACQUIRE, "matmul_init(0, 0);"),
      /compute kernel: copy_tile on circular buffer 0 needs the init for a copy through SrcA, but the last init was for a matmul/,
    ],
    [
      "a matmul after the init of a copy",
      edit("compute", COPY, "matmul_tiles(0, 0, 0, 0, 0);"),
      /compute kernel: matmul_tiles on circular buffer 0 needs the init for a matmul/,
    ],
    [
      "a tile function after another's init",
      edit("compute", SCALE, "log_tile_init(); exp2_tile_init(); log_tile(0);"),
      /compute kernel: log_tile needs log_tile_init .* but that was exp2_tile_init/,
    ],
    [
      "a tile function after its constants were overwritten",
      edit("compute", SCALE, "log_tile_init(); vConstFloatPrgm1 = 1.0f; log_tile(0);"),
      /compute kernel: log_tile needs log_tile_init/,
    ],
    [
      "a constant that an init has overwritten",
      insertBefore("compute", SCALE, "log_tile_init();"),
      /compute kernel: reads programmable constant 0, which it has not set since the init of log_tile/,
    ],
    [
      "vector code with no init",
      remove("compute", "MATH((init_vector()));"),
      /compute kernel: vector code runs before llk_math_eltwise_unary_sfpu_init/,
    ],
  ],
  "data formats": [
    [
      "an unpacker set for another format",
      edit("compute", "compute_kernel_hw_startup(0, 16)", "compute_kernel_hw_startup(1, 16)"),
      /core \(0, 0\), compute kernel: copy_tile unpacks circular buffer 0 \(f32\), but the unpacker is set for bf16/,
    ],
    [
      "a packer set for another format",
      edit("compute", "compute_kernel_hw_startup(0, 16)", "compute_kernel_hw_startup(0, 1)"),
      /compute kernel: pack_tile packs to circular buffer 16 \(f32\), but the packer is set for bf16/,
    ],
    [
      "a reconfiguration that is told the wrong old format",
      edit(
        "compute",
        "compute_kernel_hw_startup(0, 16);",
        "compute_kernel_hw_startup(1, 16); reconfig_data_format_srca(16, 0);",
      ),
      /compute kernel: copy_tile unpacks circular buffer 0 \(f32\), but the unpacker is set for bf16/,
    ],
    [
      "a matmul of what unpacks straight to DST",
      edit("compute", COPY, "matmul_init(2, 0); matmul_tiles(2, 0, 0, 0, 0);"),
      /compute kernel: matmul_tiles cannot take circular buffer 2/,
    ],
  ],
  transfers: [
    [
      "a push before the read barrier",
      remove("reader", READ_BARRIER),
      /core \(0, 0\), reader kernel: cb_push_back comes before the noc_async_read_barrier .* circular buffer 0/,
    ],
    [
      "a load before the read barrier",
      edit(
        "reader",
        READ,
        `uint32_t sum = words(get_write_ptr(0))[5]; ${READ} sum += words(get_write_ptr(0))[5];`,
      ),
      /reader kernel: a load comes before the noc_async_read_barrier for the data at offset 20 of circular buffer 0/,
    ],
    [
      "a pop before the write barrier",
      remove("writer", WRITE_BARRIER),
      /writer kernel: cb_pop_front comes before the noc_async_write_barrier.* circular buffer 16/,
    ],
    [
      "a store before the write barrier",
      insertBefore("writer", WRITE_BARRIER, "words(get_read_ptr(16))[0] = 0;"),
      /writer kernel: a store comes before the noc_async_write_barrier.* circular buffer 16/,
    ],
    [
      "an end with writes under way",
      edit("writer", WRITE_BARRIER, "noc_async_writes_flushed();"),
      /writer kernel: the kernel's end comes before the noc_async_write_barrier .* circular buffer 16/,
    ],
    [
      "a misaligned read",
      edit("reader", "get_write_ptr(0), 4096", "get_write_ptr(0) + 16, 64"),
      /reader kernel: noc_async_read is misaligned: offset 16 of circular buffer 0 .* multiple of 32/,
    ],
    [
      "a misaligned write",
      edit("writer", "tile), 4096", "tile) + 8, 64"),
      /writer kernel: noc_async_write is misaligned: .* circular buffer 16 .* multiple of 16/,
    ],
    [
      "a misaligned load",
      insertBefore("reader", READ, "tile += *words(get_write_ptr(0) + 2);"),
      /reader kernel: a load is misaligned, at offset 2 of circular buffer 0/,
    ],
    [
      "a page past the end",
      edit("reader", "4096, tile)", "4096, tile + 1)"),
      /reader kernel: page 4, .* is out of bounds: DRAM buffer \d+ has 4 pages/,
    ],
    [
      "a transfer past the end of a page",
      edit("writer", "tile), 4096", "tile) + 16, 4096"),
      /writer kernel: page 0, bytes 16 to 4112, is out of bounds: DRAM buffer \d+/,
    ],
    [
      "a transfer past the end of a circular buffer",
      edit("reader", "get_write_ptr(0), 4096", "get_write_ptr(1), 4096"),
      /reader kernel: noc_async_read is out of bounds: 4096 bytes at offset 0 of circular buffer 1 \(2048 bytes\)/,
    ],
    [
      "a store past the end of a circular buffer",
      insertBefore("reader", READ, "for (int at = 0; at <= 512; at++) words(get_write_ptr(1))[at] = 0;"),
      /reader kernel: a store is out of bounds: 4 bytes at offset 2048 of circular buffer 1/,
    ],
    [
      "a page size unlike the buffer's",
      edit("reader", "page(0, 4096", "page(0, 2048"),
      /reader kernel: DRAM buffer \d+ has pages of 4096 bytes, but is addressed with pages of 2048/,
    ],
  ],
  "the chip's limits": [
    [
      "too many DST tiles",
      edit("compute", COPY, "copy_tile(0, 0, 4);"),
      /core \(0, 0\), compute kernel: copy_tile uses DST tile 4, but DST holds 4 tiles/,
    ],
    [
      "vector code that runs off DST",
      edit("compute", "dst_reg[row] =", "dst_reg[128] ="),
      /compute kernel: vector code uses DST tile 4, but DST holds 4 tiles/,
    ],
    [
      "DST before acquire",
      remove("compute", ACQUIRE),
      /compute kernel: DST is used out of turn: copy_tile .* but comes outside tile_regs_acquire and tile_regs_release/,
    ],
    [
      "a pack before the wait",
      remove("compute", "tile_regs_wait();"),
      /compute kernel: DST is used out of turn: pack_tile/,
    ],
    [
      "no release",
      remove("compute", "tile_regs_release();"),
      /compute kernel: DST is used out of turn: tile_regs_acquire/,
    ],
    [
      "too much L1",
      withBuffer({ index: 7, format: "f32", tiles: 340 }),
      /With circular buffer 7 the program needs 1419264 bytes of L1, but a core has \d+/,
    ],
    [
      "too many circular buffers",
      withBuffer({ index: 32, format: "f32", tiles: 1 }),
      /circular buffer 32, but a core has 32/,
    ],
    ["too many semaphores", (program) => ({ ...program, semaphores: 9 }), /9 semaphores, but a core has 8/],
    [
      "too many cores",
      (program) => ({ ...program, cores: { columns: 9, rows: 1 } }),
      /9x1 cores, but the chip has 8x8/,
    ],
    [
      "too many arguments",
      (program) => ({ ...program, perCore: new Uint32Array(254) }),
      /reader kernel is given 257 run-time arguments on each core, but can take 256/,
    ],
    [
      "an argument that was not given",
      insertBefore("reader", READ, "tile += get_arg_val<uint32_t>(0);"),
      /reader kernel: reads run-time argument 0, but was given 0/,
    ],
    [
      "a circular buffer that the program lacks",
      edit("writer", "cb_wait_front(16", "cb_wait_front(17"),
      /writer kernel: the program has no circular buffer 17/,
    ],
  ],
  "what is not modelled, and crashes": [
    [
      "stochastic rounding",
      edit("compute", "* vConstFloatPrgm0", "* convert<vFloat>(as<vSMag>(vInt(2)))"),
      /compute kernel: convert with stochastic rounding, its default, is not modelled/,
    ],
    [
      "f32 with a 16-bit DST",
      (program) => ({ ...program, compute: { ...program.compute, dst32: false } }),
      /compute kernel: copy_tile on circular buffer 0 \(f32\) is not modelled with a 16-bit DST/,
    ],
    [
      "a wild pointer",
      insertBefore("compute", ACQUIRE, "*reinterpret_cast<volatile int*>(16) = 1;"),
      /core \(0, 0\), compute kernel: crashed/,
    ],
    [
      "a stack that overflows",
      insertBefore("compute", ACQUIRE, "auto dive = [](auto self) -> void { self(self); }; dive(dive);"),
      /core \(0, 0\), compute kernel: crashed/,
    ],
  ],
};

const FAULTS_BETWEEN_CORES = [
  [
    "a semaphore that never gets there",
    edit("reader", "2 * (tile + 1)", "3"),
    /Deadlock.*core \(0, 0\), reader kernel: waits for semaphore 0 to be 3, but it is 2.*core \(2, 0\), reader/s,
  ],

  [
    "a wrong number of destinations",
    edit("reader", "4096, 2)", "4096, 3)"),
    /reader kernel: noc_async_write_multicast from .* circular buffer 16 .* reaches 2 cores, but its barrier would wait for 3/,
  ],
  [
    "swapped corners",
    edit("reader", "x + 1, y, x + 2, y, slot", "x + 2, y, x + 1, y, slot"),
    /reader kernel: noc_async_write_multicast has its corners swapped/,
  ],
  [
    "a core outside the program",
    edit("reader", "get_noc_addr(x, y,", "get_noc_addr(x, y + 1,"),
    /core \(1, 0\), reader kernel: noc_semaphore_inc is out of bounds: the program has no core at/,
  ],
  [
    "an end with atomics under way",
    remove("reader", "noc_async_atomic_barrier();"),
    /core \(1, 0\), reader kernel: the kernel's end comes before the noc_async_atomic_barrier/,
  ],
];

describe("the emulator's faults", () => {
  const wormhole = useEmulator("wormhole");
  const blackhole = useEmulator("blackhole");

  function describeFaults(group, working, wanted, faults) {
    describe(group, () => {
      for (const [name, spoil, report] of faults) {
        it(`reports ${name}, and then runs the working program`, async () => {
          const error = await failureOf(run(wormhole.driver, spoil(working)));
          expect(error.message).to.match(report);
          expect(error.code).to.equal("KERNEL_FAULT");
          expect(await run(wormhole.driver, working)).to.deep.equal(wanted);
        });
      }
    });
  }

  const doubled = VALUES.map((value) => 2 * value);
  for (const [group, faults] of Object.entries(FAULTS)) describeFaults(group, DOUBLER, doubled, faults);
  describeFaults("between cores", BROADCASTER, VALUES, FAULTS_BETWEEN_CORES);

  it("holds each chip to its own alignment of reads", async () => {
    const shifted = insertBefore(
      "reader",
      READ,
      "noc_async_read(page(0, 4096, 0) + 32, get_write_ptr(1), 4);",
    )(DOUBLER);
    expect(await run(wormhole.driver, shifted)).to.deep.equal(doubled);
    expect((await failureOf(run(blackhole.driver, shifted))).message).to.match(/misaligned.*multiple of 64/);
  });

  it("gives twice the DST tiles with full sync", async () => {
    const spare = (tile) => {
      const program = insertBefore("compute", COPY, `copy_tile(0, 0, ${tile});`)(DOUBLER);
      return { ...program, compute: { ...program.compute, fullSync: true } };
    };
    expect(await run(blackhole.driver, spare(7))).to.deep.equal(doubled);
    expect((await failureOf(run(blackhole.driver, spare(8)))).message).to.include("DST holds 8 tiles");
  });

  describe("poison", () => {
    const SPOILED = [
      ["DRAM that nothing wrote", edit("writer", "tile), 4096", "tile), 2048")],
      ["the padding of a tile in L1", edit("reader", "get_write_ptr(0), 4096", "get_write_ptr(0), 2048")],
      ["a DST tile that nothing loaded", edit("compute", "= dst_reg[row] *", "= dst_reg[row + 32] *")],
    ];
    for (const [name, spoil] of SPOILED) {
      it(`shows in ${name}, whatever ran before`, async () => {
        await run(wormhole.driver, DOUBLER);
        const padding = (await run(wormhole.driver, spoil(DOUBLER))).subarray(TILE / 2, TILE);
        expect(padding.filter(Number.isFinite)).to.have.length(0);
      });
    }
  });

  describe("refusals", () => {
    const REFUSED = [
      ["cumsum_tile", insertBefore("compute", COPY, "cumsum_tile(0);")],
      ["noc_inline_dw_write", insertBefore("reader", READ, "noc_inline_dw_write(0, 0);")],
      ["api/compute/welford.h", insertBefore("compute", "#ifdef", '#include "api/compute/welford.h"\n')],
    ];
    for (const [name, spoil] of REFUSED) {
      it(`names ${name}`, async () => {
        const error = await failureOf(run(wormhole.driver, spoil(DOUBLER)));
        expect(error.message).to.include(`kernel uses ${name}, which the emulator does not model`);
        expect(error.code).to.equal("COMPILE_FAILED");
      });
    }
  });
});
