import { expect } from "chai";
import * as tt from "tenstile";
import { reference } from "tenstile/passes";
import {
  elementsOf,
  expectElements,
  expectReference,
  expectThrow,
  randomTensor,
} from "../support/compare.js";
import { ADD, eachTile, includes, READ_TWO, WRITE_ONE } from "../support/custom-kernels.js";
import { counted, countedAfterCollecting, onEachCard, onEachDevice } from "../support/devices.js";

const add = tt.customKernel({ name: "add", compute: ADD, fallback: (a, b) => a.add(b) });

const sumAndDifference = tt.customKernel({
  name: "sum_and_difference",
  compute: eachTile({
    headers: ["eltwise_binary"],
    inputs: 2,
    steps: ["add_init(0, 1); add_tiles(0, 1, 0, 0, 0);", "sub_init(0, 1); sub_tiles(0, 1, 0, 0, 0);"],
  }),
  outputs: (a) => [a, a],
  fallback: (a, b) => [a.add(b), a.sub(b)],
});

const SCALE = eachTile({
  headers: ["eltwise_unary/eltwise_unary", "eltwise_unary/binop_with_scalar"],
  start: "init_sfpu(0, 16); binop_with_scalar_tile_init();",
  steps: ["copy_tile(0, 0, 0); mul_unary_tile(0, get_arg_val<uint32_t>(1));"],
});

const scaleBy = (factor, source = SCALE) =>
  tt.customKernel({
    name: "scale",
    compute: { source, args: ({ core }) => [core.count, { f32: factor }] },
    circularBuffers: { 0: { unpackToDst: true } },
    fallback: (x) => x.mul(factor),
  });

const tilesAcross = ({ shape }) => shape[1] / 32;

const matmul = tt.customKernel({
  name: "matmul",
  cores: "all",
  reader: {
    source: `void kernel_main() {
      constexpr uint32_t kInner = get_compile_time_arg_val(0);
      constexpr uint32_t kColumns = get_compile_time_arg_val(1);
      const auto a = TensorAccessor(TensorAccessorArgs<2>(), get_arg_val<uint32_t>(0));
      const InterleavedAddrGenFast<true> b = {
          .bank_base_address = get_arg_val<uint32_t>(1), .page_size = uint32_t(get_tile_size(1)), .data_format = get_dataformat(1)};
      const uint32_t first = get_arg_val<uint32_t>(3);
      for (uint32_t tile = first; tile < first + get_arg_val<uint32_t>(2); tile++) {
        for (uint32_t k = 0; k < kInner; k++) {
          cb_reserve_back(0, 1);
          cb_reserve_back(1, 1);
          noc_async_read(a.get_noc_addr(tile / kColumns * kInner + k), get_write_ptr(0), get_tile_size(0));
          noc_async_read_tile(k * kColumns + tile % kColumns, b, get_write_ptr(1));
          noc_async_read_barrier();
          cb_push_back(0, 1);
          cb_push_back(1, 1);
        }
      }
    }`,
    compileArgs: ({ inputs: [a, b] }) => [tilesAcross(a), tilesAcross(b), a],
  },
  compute: {
    source: `${includes("matmul")}
    void kernel_main() {
      compute_kernel_hw_startup<SrcOrder::Reverse>(0, 1, 16);
      matmul_init(0, 1);
      for (uint32_t tile = 0; tile < get_arg_val<uint32_t>(0); tile++) {
        tile_regs_acquire();
        for (uint32_t k = 0; k < get_compile_time_arg_val(0); k++) {
          cb_wait_front(0, 1);
          cb_wait_front(1, 1);
          matmul_tiles(0, 1, 0, 0, 0);
          cb_pop_front(0, 1);
          cb_pop_front(1, 1);
        }
        tile_regs_commit();
        tile_regs_wait();
        cb_reserve_back(16, 1);
        pack_tile(0, 16);
        cb_push_back(16, 1);
        tile_regs_release();
      }
    }`,
    compileArgs: ({ inputs: [a] }) => [tilesAcross(a)],
  },
  fallback: (a, b) => a.matmul(b),
});

/** The first core reads the one tile and multicasts it. Each of the others stores it. */
const repeatTile = tt.customKernel({
  name: "repeat_tile",
  cores: { columns: 4, rows: 1 },
  semaphores: 1,
  reader: {
    source: `void kernel_main() {
      auto* arrived = reinterpret_cast<volatile tt_l1_ptr uint32_t*>(get_semaphore(0));
      const auto others = [](uint32_t address) {
        const uint32_t y = get_arg_val<uint32_t>(4);
        return get_noc_multicast_addr(get_arg_val<uint32_t>(2), y, get_arg_val<uint32_t>(3), y, address);
      };
      cb_reserve_back(16, 1);
      const uint32_t tile = get_write_ptr(16);
      if (get_arg_val<uint32_t>(1) == 0) {
        noc_async_read_page(0, TensorAccessor(TensorAccessorArgs<0>(), get_arg_val<uint32_t>(0)), tile);
        noc_async_read_barrier();
        noc_async_write_multicast(tile, others(tile), get_tile_size(16), 3);
        noc_async_write_barrier();
        noc_semaphore_set(arrived, 1);
        noc_semaphore_set_multicast(get_semaphore(0), others(get_semaphore(0)), 3);
        noc_async_write_barrier();
      }
      noc_semaphore_wait(arrived, 1);
      cb_push_back(16, 1);
    }`,
    args: ({ inputs: [x], core, cores }) => [x, core.column, cores[1].nocX, cores[3].nocX, core.nocY],
  },
  fallback: (x) => x.tile([4, 1]),
});

onEachDevice("a custom kernel", (on) => {
  /** Sums and products of these are exact on the matrix unit. */
  const small = (shape, seed, dtype = "f32") =>
    randomTensor(shape, { dtype, device: on.device, seed, low: -8, high: 8, whole: true });

  for (const [shape, dtype] of [
    [[], "f32"],
    [[1100], "f32"],
    [[3, 70, 290], "f32"],
    [[40, 33], "bf16"],
  ]) {
    it(`needs only a compute kernel, for ${dtype}[${shape}]`, () =>
      expectReference(add(small(shape, 1, dtype), small(shape, 2, dtype))));
  }

  it("takes views, constants and pending work, and feeds other ops", async () => {
    const [x, y] = [small([40, 50], 1), small([50, 40], 2)];
    const inner = add(x.transpose(0, 1), y.mul(2));
    await expectReference(
      add(inner, tt.ones([50, 40], { device: on.device }))
        .slice([3, 9])
        .neg(),
      { absolute: 1e-9 },
    );
  });

  it("leaves its inputs as they were, and may be given one twice", async () => {
    const x = await small([40, 40], 1).eval();
    const before = await elementsOf(x);
    await expectElements(
      add(x, x),
      before.map((value) => 2 * value),
    );
    await expectElements(x, before);
  });

  it("gives an empty result for empty tensors", () => {
    expect(add(small([0, 3], 1), small([0, 3], 2)).shape).to.deep.equal([0, 3]);
  });

  it("makes several outputs in one launch", async () => {
    const results = sumAndDifference(small([40, 70], 1), small([40, 70], 2));
    const expected = await Promise.all(results.map(reference));
    const { launches } = await counted(on.device, async () => {
      await expectElements(results[1], expected[1]);
      await expectElements(results[0], expected[0]);
    });
    if (on.isCard) expect(launches).to.equal(1);
  });

  it("runs inside jit, with new inputs at each call", async () => {
    const offset = small([40, 40], 9);
    const step = (a, b) => {
      const [sum, difference] = sumAndDifference(a, add(b, offset));
      return sum.mul(difference);
    };
    const jitted = tt.jit(step);
    for (const seed of [1, 3]) {
      const [a, b] = [small([40, 40], seed), small([40, 40], seed + 1)];
      await expectElements(jitted(a, b), await reference(step(a, b)), { absolute: 1e-9 });
    }
  });

  it("runs in a plan that has work for the CPU", async () => {
    const x = small([40, 40], 1);
    await expectReference(add(x.cast("f64").mul(3).cast("f32"), x).cast("f64"), { absolute: 1e-9 });
  });

  it("takes run-time arguments without compiling again, and keeps all of f32 with unpackToDst", async () => {
    const x = randomTensor([40, 40], { device: on.device });
    await expectReference(scaleBy(0.25)(x));
    const { compiles } = await counted(on.device, () => expectReference(scaleBy(-4)(x)));
    expect(compiles).to.equal(0);
    await expectReference(scaleBy(2)(x).sub(scaleBy(4)(x)));
  });

  it("takes a reader and a writer too", async () => {
    for (const cores of [undefined, "all"]) {
      const whole = tt.customKernel({
        name: "add",
        reader: READ_TWO,
        compute: ADD,
        writer: WRITE_ONE,
        cores,
        fallback: (a, b) => a.add(b),
      });
      await expectReference(whole(small([70, 100], 1), small([70, 100], 2)));
    }
  });

  it("takes compile-time arguments, and its output's type from the fallback", async () => {
    await expectReference(matmul(small([64, 96], 1), small([96, 32], 2)), { absolute: 1e-9 });
    await expectReference(matmul(small([32, 64], 3), small([64, 64], 4).quantize("bfp8_b")), {
      absolute: 1e-9,
    });
  });

  it("needs no compute kernel, and may multicast", () =>
    expectReference(repeatTile(small([32, 32], 1, "i32"))));

  it("has a fallback that may close over tensors, make them, and call jitted functions", async () => {
    const [x, two] = [small([40, 40], 1), tt.tensor([2], { device: on.device })];
    const times = tt.jit((a, b) => a.mul(b));
    const double = tt.customKernel({
      name: "double",
      compute: ADD,
      fallback: (a) => times(a, two).mul(tt.tensor([1], { device: on.device })),
    });
    const expected = await reference(x.mul(2));
    await expectElements(double(x, x), expected);
    await expectElements(tt.jit((a) => double(a, a))(x), expected);
  });

  it("has a reference when its fallback reads other tensors, even ones that are then changed or disposed", async () => {
    const tensorOf = (...values) => tt.tensor(values, { device: on.device });
    const [x, table] = [tensorOf(1, 2, 3), await tensorOf(5).eval()];
    const three = table.sub(2);
    const inner = tt.customKernel({
      name: "inner",
      compute: ADD,
      fallback: (a) => a.mul(three).sub(a.mul(tensorOf(1))),
    });
    const outer = tt.customKernel({ name: "outer", compute: ADD, fallback: (a) => inner(a, a) });
    const results = [inner(x, x), outer(x, x)];
    three.dispose();
    await tt.assign(table, 0).eval();
    for (const result of results) {
      expect(await reference(result)).to.deep.equal([2, 4, 6]);
      await expectElements(result, [2, 4, 6]);
    }
  });

  it("needs a fallback only on the CPU", async () => {
    const call = () => tt.customKernel({ name: "bare", compute: ADD })(small([2], 1), small([2], 2));
    if (on.isCard) await expectElements(call(), await reference(small([2], 1).add(small([2], 2))));
    else expectThrow(call, "UNSUPPORTED", /^bare: this custom kernel has no fallback for the CPU/);
  });
});

onEachCard("a custom kernel", (on) => {
  const ones = () => tt.ones([2, 2], { device: on.device });

  it("is compiled again once it is edited", async () => {
    await expectElements(scaleBy(3)(ones()), [3, 3, 3, 3]);
    await expectElements(scaleBy(3, SCALE.replace("mul_unary", "add_unary"))(ones()), [4, 4, 4, 4]);
  });

  it("has its compile errors point at its own line", async () => {
    const source = SCALE.replace("copy_tile(0, 0, 0);", "copy_tile(0, 0, zero);");
    const line = source.split("\n").findIndex((text) => text.includes("zero")) + 1;
    const error = await scaleBy(
      3,
      source,
    )(ones())
      .eval()
      .catch((reason) => reason);
    expect(error.code).to.equal("COMPILE_FAILED");
    expect(error.message).to.match(
      RegExp(`^scale: line ${line} of the compute kernel: .*zero.*\\n +copy_tile\\(0, 0, zero\\);`),
    );
    await expectElements(scaleBy(3)(ones()), [3, 3, 3, 3]);
  });

  it("neither uploads nor computes what only its fallback reads, and lets go of it", async () => {
    const [x, table] = [await ones().eval(), await tt.tensor([1], { device: on.device }).eval()];
    const two = table.add(tt.tensor([1], { device: on.device }));
    const double = tt.customKernel({ name: "double", compute: ADD, fallback: (a) => a.mul(two) });
    const y = double(x, x);
    for (const tensor of [table, two]) tensor.dispose();
    const { launches, uploadedBytes, liveBytes } = await countedAfterCollecting(on.device, () => y.eval());
    // The result's tile takes the place of the table's.
    expect({ launches, uploadedBytes, liveBytes }).to.deep.equal({
      launches: 1,
      uploadedBytes: 0,
      liveBytes: 0,
    });
  });

  it("is shown by explain", async () => {
    const { kernels } = await tt.explain(add(await ones().eval(), await ones().eval()));
    expect(kernels.map(({ summary }) => summary)).to.deep.equal(["f32 out = add(x0, x1), over [2,2]"]);
    expect(kernels[0].sources[1]).to.include(ADD);
    expect(kernels[0].notes).to.include("a custom kernel on 1x1 cores");
    expect(kernels[0].notes.join()).to.match(/circular buffer 1 is unpacked as TF32/);
  });
});
