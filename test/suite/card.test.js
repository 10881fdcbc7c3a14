// What only a card has: programs to compile, two kinds of math, and dtypes that it cannot hold.
import { expect } from "chai";
import * as tt from "tenstile";
import { expectElements, expectReference, expectRejection, randomTensor } from "../support/compare.js";
import { counted, onEachCard, sharedDevice } from "../support/devices.js";

onEachCard("a card", (on) => {
  it("compiles nothing more for 100 new sizes and scalars", async () => {
    const run = (round) =>
      tt.scope(() => {
        const x = randomTensor([1 + round, 150 - round], { device: on.device, low: 1, high: 2 });
        return expectReference(
          x
            .slice([round >> 1])
            .mul(round % 7)
            .add(3)
            .sqrt(),
          { ulps: 2 },
        );
      });
    await run(0);
    const rounds = async () => {
      for (let round = 1; round <= 100; round++) await run(round);
    };
    expect(await counted(on.device, rounds)).to.include({ compiles: 0, launches: 100 });
  });

  it("is right when the tiles are spread over the whole grid", async () => {
    const x = randomTensor([13 * 32 - 5, 11 * 32 - 7], { device: on.device, low: 1, high: 2 });
    await expectReference(x.mul(5).add(3).sqrt(), { ulps: 2 });
  });

  it("shows a reader, a compute kernel and a writer, with our own math", async () => {
    const [kernel] = (await tt.explain(tt.tensor([1, 2], { device: on.device }).exp())).kernels;
    expect(kernel).to.deep.include({ device: on.name, tileFunctions: [] });
    expect(kernel.sources).to.have.length(3);
    expect(kernel.sources.join()).to.include("noc_async_read").and.not.include("exp_tile(");
  });

  it("calls the SDK's tile functions in native math, and says where it has none", async () => {
    const x = tt.tensor([1, 2], { device: await sharedDevice(on.name, { math: "native" }) });
    const explanation = await tt.explain(x.mul(Math.LOG2E).exp2().log2().mul(Math.LN2).asinh());
    expect(explanation.kernels[0].tileFunctions).to.have.members(["exp_tile", "log_tile"]);
    expect(explanation.kernels[0].sources.join()).to.include("exp_tile(").and.not.include("exp2_tile(");
    expect(String(explanation)).to.match(/asinh.*precise|precise.*asinh/);
  });

  it("leaves to the CPU only what it cannot hold, and says so", async () => {
    const x = tt.tensor([1, 2 ** 24], { device: on.device });
    const y = x.add(2).cast("f64").add(0.25).sub(x).cast("f32").add(1);
    expect((await tt.explain(y)).kernels.map(({ device }) => device)).to.deep.equal([
      on.name,
      "cpu",
      on.name,
    ]);
    expect(await counted(on.device, () => expectElements(y, [3.25, 3.25]))).to.include({
      cpuFallbacks: 1,
      launches: 3,
    });
  });

  it("frees what it made on the way through the CPU", async () => {
    const round = () =>
      tt.scope(() => {
        const out = tt.tensor([1, 2, 3], { device: on.device }).add(1);
        tt.assign(out.slice([1]), tt.tensor([5n, 6n], { device: on.device }));
        return expectElements(out.add(1), [3, 6, 7]);
      });
    expect((await counted(on.device, round)).liveBytes).to.be.at.most(0);
  });

  it("refuses that work in strict mode", async () => {
    const device = await tt.openDevice(on.name, { strict: true });
    await expectRejection(
      tt.tensor([1], { device }).cast("f64").data(),
      "UNSUPPORTED",
      /cannot hold f64\[1\].*strict/,
    );
    await expectRejection(tt.tensor([1n], { device }).eval(), "UNSUPPORTED", /cannot hold i64\[1\]/);
    await device.close();
  });

  it("says what it supports", () => {
    const supported = (op, dtypes) => dtypes.map((dtype) => on.device.supports(op, dtype));
    expect(supported("pow", ["f32", "bf16", "f16", "f64", "c64"])).to.deep.equal([
      true,
      true,
      true,
      false,
      false,
    ]);
    expect(supported("add", ["i32", "u32", "u8", "i64"])).to.deep.equal([true, true, true, false]);
    expect(supported("complex", ["f32"])).to.deep.equal([false]);
  });
});
