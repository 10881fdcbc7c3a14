import { createHash } from "node:crypto";
import { expect } from "chai";
import * as tt from "tenstile";
import { threefry } from "#lib/tensor/random/threefry.js";
import { elementsOf, expectElements, expectThrow } from "../support/compare.js";
import { countedAfterCollecting, onEachDevice, sharedDevice } from "../support/devices.js";

/** From Random123's kat_vectors: the counter, the key and the result of threefry2x32 with 20 rounds. */
const KNOWN_ANSWERS = [
  [0, 0, 0, 0, 0x6b200159, 0x99ba4efe],
  [0xffffffff, 0xffffffff, 0xffffffff, 0xffffffff, 0x1cb996fc, 0xbb002be7],
  [0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344, 0xc4923a9c, 0x483df7a0],
];

/** Ragged, and of several tiles. */
const SHAPE = [70, 50];

onEachDevice("random tensors", (on) => {
  let device;
  before(async () => {
    device = await sharedDevice(on.name, { strict: true });
  });

  async function expectBitsOfCpu(draw) {
    const [here, there] = await Promise.all(
      [device, "cpu"].map((where) => draw({ seed: 2026, device: where }).bytes()),
    );
    expect(Buffer.compare(here, there)).to.equal(0);
    return here;
  }

  it("come from a generator that gives the published answers", async () => {
    const [c0, c1, k0, k1, ...results] = KNOWN_ANSWERS[0].map((_, i) => KNOWN_ANSWERS.map((row) => row[i]));
    const wordsOf = (columns) => columns.map((column) => tt.tensor(column, { dtype: "u32", device }));
    for (const [i, word] of threefry(wordsOf([k0, k1]), wordsOf([c0, c1])).entries())
      await expectElements(word, results[i]);
  });

  it("of rand are those of random.uniform(random.key(42)) in jax-js", async () => {
    const known = [0.48870957, 0.6797972, 0.6162715, 0.5610161, 0.4506446, 0.58586586];
    await expectElements(tt.rand([2, 3], { seed: 42, device }), known.map(Math.fround));
  });

  it("of randn have the CPU's bits, which never change", async () => {
    const bytes = await expectBitsOfCpu((options) => tt.randn(SHAPE, options));
    expect(createHash("sha256").update(bytes).digest("hex").slice(0, 16)).to.equal("5953dba6c657da6d");
  });

  it("of randint, of a narrow dtype and of a long row have the CPU's bits", async () => {
    await expectBitsOfCpu((options) => tt.randint(-7, 2_000_000_011, SHAPE, options));
    await expectBitsOfCpu((options) => tt.rand(SHAPE, { ...options, dtype: "bf16" }));
    await expectBitsOfCpu((options) => tt.rand([4100], options));
  });

  it("take one kernel for the bits, and one for the rest and what follows", async () => {
    const y = tt.randn([2, 3, 4, 5], { seed: 1, device }).mul(0.02);
    expect((await tt.explain(y)).kernels).to.have.length(2);
  });

  it("with no seed are new each time, in a jitted function too, and keep their values", async () => {
    const pair = () => [tt.rand([2, 3], { device }), tt.rand([2, 3], { device })];
    const jitted = tt.jit(pair);
    const draws = [pair(), jitted(), jitted(), jitted()].flat();
    const values = await Promise.all(draws.map(elementsOf));
    expect(new Set(values.map(String)).size).to.equal(draws.length);
    expect(await Promise.all(draws.map(elementsOf))).to.deep.equal(values);
  });

  it("in a jitted function follow a seed that is a tensor, and refuse one that would be kept", async () => {
    const draw = tt.jit((seed) => tt.rand([2, 3], { seed, device }));
    for (const seed of [0, 42])
      await expectElements(
        draw(tt.tensor(seed, { dtype: "i32", device })),
        await elementsOf(tt.rand([2, 3], { seed, device })),
      );
    expectThrow(() => draw(42), "UNSUPPORTED", /^rand: a jitted function would keep the seed 42/);
  });

  it("leave no memory behind", async () => {
    const jitted = tt.jit(() => tt.rand([2, 3], { device }));
    await jitted().take();
    const { liveBytes } = await countedAfterCollecting(device, async () => {
      await jitted().take();
      await tt.rand([2, 3], { seed: 1, device }).take();
    });
    expect(liveBytes).to.equal(0);
  });
});
