import { setImmediate } from "node:timers/promises";
import { expect } from "chai";
import fc from "fast-check";
import { addon } from "#lib/addon/addon.js";
import {
  allocateHost,
  claimHost,
  hostMemoryUse,
  releaseHost,
  releaseIdleHostMemory,
  reserveHost,
} from "#lib/addon/memory.js";
import { runPlan, runPlanAtOnce } from "#lib/addon/plan.js";
import { createCpuBackend } from "#lib/backends/cpu/backend.js";
import { encodePlan, encodeRepacking } from "#lib/backends/cpu/encode.js";
import { bytesOf } from "#lib/ir/shape.js";
import { contiguousView } from "#lib/ir/view.js";
import { collectGarbage } from "../support/devices.js";
import { failureOf, IS_SANITIZED } from "./support.js";

const SQUARE = { dtype: "f32", shape: [32, 32] };
const LARGE = { dtype: "f32", shape: [1024, 1024] };
const ANCHOR = { steps: [{ op: "anchor", computeType: "f32", args: [] }], operands: [], scalars: [] };

const whole = (slot, buffer) => ({ slot, buffer, view: contiguousView(buffer.shape) });
const viewOf = (access, shape) => ({ ...access, view: contiguousView(shape) });

function doubling(access) {
  const steps = [
    { op: "load", operand: 0, computeType: "f32", args: [] },
    { op: "scalar", scalar: 0, computeType: "f32", args: [] },
    { op: "mul", computeType: "f32", args: [0, 1] },
  ];
  return { steps, operands: [access], scalars: [2] };
}

/** Doubles its input `count` times, through temporaries. */
function chain(type, count) {
  const link = (_, slot) => ({
    shape: type.shape,
    body: doubling(whole(slot, type)),
    output: whole(slot + 1, type),
  });
  return {
    slots: new Array(count + 1).fill(type),
    inputs: 1,
    kernels: Array.from({ length: count }, link),
    outputs: [count],
  };
}

function planOfEveryKind() {
  const [x, y] = [whole(0, SQUARE), whole(2, SQUARE)];
  const indices = whole(1, { ...SQUARE, dtype: "i32" });
  const column = { shape: [32, 1], strides: [32, 0], offset: 0 };
  const gathered = {
    ...x,
    view: { ...x.view, strides: [0, 1] },
    lookup: { indices, stride: 32, length: 32 },
  };
  const kernel = (anchor) => ({ shape: SQUARE.shape, anchor, body: ANCHOR, output: y });
  const sum = {
    op: "reduce",
    kind: "var",
    shape: SQUARE.shape,
    axes: [1],
    correction: 0,
    prologue: doubling(x),
  };
  const kernels = [
    { shape: SQUARE.shape, body: doubling(gathered), output: y },
    { ...kernel(sum), shape: column.shape, output: { ...y, view: column } },
    kernel({ op: "normalize", kind: "softmax", axis: 0, epsilon: 0, prologue: doubling(x) }),
    kernel({ op: "matmul", operands: [x, x], precision: "highest" }),
    kernel({
      op: "attention",
      scale: 1,
      extras: ["mask", "keyEnd"],
      operands: [x, x, x, x, { ...indices, view: column }],
    }),
    kernel({ op: "tilize", operands: [x] }),
    {
      ...kernel({
        op: "conv",
        stride: [1, 1],
        dilation: [1, 1],
        padding: [
          [1, 1],
          [1, 1],
        ],
        groups: 1,
        operands: [viewOf(x, [1, 4, 4, 4]), viewOf(x, [16, 4, 3, 3])],
      }),
      shape: [1, 16, 4, 4],
      output: viewOf(y, [1, 16, 4, 4]),
    },
  ];
  return { slots: [SQUARE, indices.buffer, SQUARE], inputs: 2, kernels, outputs: [2] };
}

function ones(type) {
  return new Float32Array(allocateHost(bytesOf(type))).fill(1).buffer;
}

describe("plans on the CPU", () => {
  const backend = createCpuBackend({ threads: 2 });

  it("copy nothing on the way in or out, and count what is live", async () => {
    const bytes = ones(LARGE);
    const buffer = await backend.upload(bytes, LARGE);
    const copy = new Float32Array(await backend.download(buffer));
    expect(copy.buffer).not.to.equal(bytes);
    expect(copy.every((value) => value === 1)).to.equal(true);
    expect(backend.stats().liveBytes).to.equal(bytesOf(LARGE));
    expect(await backend.take(buffer)).to.equal(bytes);
    expect(backend.stats().liveBytes).to.equal(0);
    expect(await failureOf(backend.download(buffer))).to.equal("DISPOSED");
  });

  it("run into the caller's array", async () => {
    const executable = await backend.prepare(chain(LARGE, 3));
    const array = new Float32Array(1024 * 1024 + 2);
    const input = await backend.upload(ones(LARGE), LARGE);
    await executable.runInto([input], new Uint8Array(array.buffer, 4, bytesOf(LARGE)));
    expect([array[0], array[1], array.at(-2), array.at(-1)]).to.eql([0, 8, 8, 0]);
    backend.free(input);
  });

  it("finish with a buffer that is released while they run", async () => {
    for (const type of [SQUARE, LARGE]) {
      const [input, output] = [ones(type), ones(type)];
      const running = runPlan(encodePlan(chain(type, 10)).words, [input, output], 2);
      releaseHost(input);
      new Float32Array(allocateHost(bytesOf(type))).fill(NaN);
      await running;
      expect(new Float32Array(output).every((value) => value === 1024)).to.equal(true);
    }
  });

  it("keep a buffer that their caller drops while they run", async () => {
    const output = ones(LARGE);
    const buffers = [new Float32Array(1024 * 1024).fill(1).buffer, output];
    const input = new WeakRef(buffers[0]);
    // Until its task ends, a WeakRef holds its target.
    await setImmediate();
    const running = runPlan(encodePlan(chain(LARGE, 10)).words, buffers, 1);
    buffers.length = 0;
    collectGarbage();
    expect(input.deref()).to.be.an("ArrayBuffer");
    await running;
    expect(new Float32Array(output).every((value) => value === 1024)).to.equal(true);
  });

  it("give temporaries back as they die", async () => {
    const buffers = [ones(LARGE), ones(LARGE)];
    const before = hostMemoryUse();
    runPlanAtOnce(encodePlan(chain(LARGE, 20)).words, buffers);
    const after = hostMemoryUse();
    expect(after.lent).to.equal(before.lent);
    expect(Math.floor((after.idle - before.idle) / bytesOf(LARGE))).to.be.at.most(2);
  });

  it("run no kernel if a temporary cannot fit", async () => {
    const huge = { dtype: "f32", shape: [2 ** 38, 32, 32] };
    const x = whole(0, SQUARE);
    const spread = { ...x, view: { shape: huge.shape, strides: [0, 32, 1], offset: 0 } };
    const kernels = [
      { shape: SQUARE.shape, body: doubling(x), output: x },
      { shape: huge.shape, body: doubling(spread), output: whole(1, huge) },
    ];
    const executable = await backend.prepare({ slots: [SQUARE, huge], inputs: 1, kernels, outputs: [0] });
    const input = await backend.upload(ones(SQUARE), SQUARE);
    expect(await failureOf(executable.run([input]))).to.equal("OUT_OF_MEMORY");
    expect(new Float32Array(await backend.take(input))[0]).to.equal(1);
  });

  it("are refused if a view leaves its buffer", async () => {
    for (const change of [
      { offset: 1 },
      { offset: -1 },
      { strides: [-32, 1] },
      { strides: [2 ** 53, 1] },
      { shape: [32, 31] },
    ]) {
      const plan = chain(SQUARE, 1);
      Object.assign(plan.kernels[0].body.operands[0].view, change);
      const attempt = () => runPlanAtOnce(encodePlan(plan).words, [ones(SQUARE), ones(SQUARE)]);
      expect(await failureOf(attempt), JSON.stringify(change)).to.equal("INTERNAL");
    }
  });

  it("are refused if they take for packed what makes no whole panels", async () => {
    const { words, packedFlags } = encodePlan(planOfEveryKind());
    const buffers = [ones(SQUARE), new ArrayBuffer(bytesOf(SQUARE)), ones(SQUARE)];
    expect(packedFlags).to.have.length(2);
    for (const { word } of packedFlags)
      expect(await failureOf(() => runPlanAtOnce(words.with(word, 1), buffers))).to.equal("INTERNAL");
    expect(await failureOf(() => runPlanAtOnce(encodeRepacking(SQUARE, false).words, buffers))).to.equal(
      "INTERNAL",
    );
  });

  it("touch nothing outside their buffers, however they are corrupted", () => {
    const { words } = encodePlan(planOfEveryKind());
    const size = bytesOf(SQUARE);
    const arena = Buffer.alloc(7 * size, 0xaa);
    const [guards, buffers] = [
      [0, 2, 4, 6],
      [1, 3, 5],
    ].map((places) => places.map((i) => arena.subarray(i * size, (i + 1) * size)));
    const guard = Buffer.from(guards[0]);
    const word = fc.oneof(
      fc.integer({ min: -2, max: 33 }),
      fc.nat(500),
      fc.constantFrom(NaN, 0.5, 1024, 2 ** 53, -(2 ** 53)),
    );
    const outcomes = new Set();
    const staysInside = (changes) => {
      const corrupted = words.slice();
      for (const [place, value] of changes) corrupted[place] = value;
      buffers[1].fill(0);
      try {
        runPlanAtOnce(corrupted, buffers);
        outcomes.add("ran");
      } catch (error) {
        outcomes.add(error.code);
      }
      return guards.every((bytes) => bytes.equals(guard));
    };
    const changes = fc.array(fc.tuple(fc.noBias(fc.nat(words.length - 1)), word), {
      minLength: 1,
      maxLength: 2,
    });
    fc.assert(fc.property(changes, staysInside), { seed: 1, numRuns: 10_000 });
    expect([...outcomes]).to.include.members(["ran", "INTERNAL"]);
  });

  it("are refused with arguments of the wrong kind", () => {
    const { words } = encodePlan(chain(SQUARE, 1));
    const good = [words, [ones(SQUARE), ones(SQUARE)], 1, true];
    const misaligned = new Uint8Array(4097).subarray(1);
    for (const place of [0, 1, 2]) {
      for (const bad of [
        undefined,
        "text",
        -1,
        {},
        [],
        [1, 2],
        [misaligned, misaligned],
        new Float32Array(9),
        words.slice(0, 9),
      ]) {
        expect(() => addon().runPlan(...good.with(place, bad)))
          .to.throw(Error)
          .with.property("code");
      }
    }
  });

  it("lose their buffers when the backend closes", async () => {
    const closing = createCpuBackend();
    const bytes = ones(LARGE);
    const buffer = await closing.upload(bytes, LARGE);
    await closing.close();
    closing.free(buffer);
    expect([bytes.byteLength, closing.stats().liveBytes]).to.eql([0, 0]);
    expect(await failureOf(closing.download(buffer))).to.equal("DEVICE_CLOSED");
  });
});

describe("host memory", () => {
  it("is detached and back in the pool as soon as it is released", () => {
    const buffer = allocateHost(4 << 20);
    const { lent } = hostMemoryUse();
    releaseHost(buffer);
    releaseHost(buffer);
    expect(buffer.byteLength).to.equal(0);
    expect(lent - hostMemoryUse().lent).to.be.within(4 << 20, 6 << 20);
  });

  it("goes back to the system when asked, however fresh", function () {
    if (IS_SANITIZED) this.skip();
    releaseHost(allocateHost(4 << 20));
    expect(hostMemoryUse().idle).to.be.at.least(4 << 20);
    releaseIdleHostMemory();
    expect(hostMemoryUse().idle).to.equal(0);
  });

  it("counts only what is claimed of a reservation, and takes only what is written", () => {
    const [before, buffer] = [hostMemoryUse().lent, reserveHost(1 << 30)];
    const growthBy = (work) => {
      const resident = process.memoryUsage.rss();
      work();
      return (process.memoryUsage.rss() - resident) / 2 ** 20;
    };
    claimHost(buffer, 64 << 20);
    expect(hostMemoryUse().lent - before).to.equal(64 << 20);
    const bytes = new Uint8Array(buffer);
    const writeInPlaces = () => {
      for (let at = 0; at < bytes.length; at += 4 << 20) bytes.fill(1, at, at + (256 << 10));
    };
    expect(growthBy(writeInPlaces)).to.be.within(48, 96);
    if (process.platform === "linux") expect(growthBy(() => claimHost(buffer, 0))).to.be.below(-48);
    claimHost(buffer, 1 << 20);
    releaseHost(buffer);
    expect(hostMemoryUse().lent).to.equal(before);
  });

  it("refuses a claim that is past its reservation, or of another buffer", async () => {
    const [reserved, pooled] = [reserveHost(1 << 20), allocateHost(1 << 20)];
    expect(await failureOf(() => claimHost(reserved, 2 << 20))).to.equal("INVALID_ARGUMENT");
    expect(await failureOf(() => claimHost(pooled, 1))).to.equal("INVALID_ARGUMENT");
    expect(await failureOf(() => reserveHost(2 ** 52))).to.equal("OUT_OF_MEMORY");
    [reserved, pooled].forEach(releaseHost);
  });

  it("refuses a size that cannot fit, or is no size", async () => {
    expect(await failureOf(() => allocateHost(2 ** 50))).to.equal("OUT_OF_MEMORY");
    expect(() => addon().allocate(2 ** 50))
      .to.throw()
      .with.property("code", "OUT_OF_MEMORY");
    for (const size of [-1, 0.5, NaN])
      expect(await failureOf(() => allocateHost(size))).to.equal("INVALID_ARGUMENT");
  });
});
