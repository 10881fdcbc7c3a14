// What decides a kernel's time on a card, as the emulator counts it.
import { expect } from "chai";
import { sizeOf } from "#lib/ir/shape.js";
import { broadcastView, permuteView } from "#lib/ir/view.js";
import { onEachBackend } from "./card.js";
import {
  justAnchor,
  loadOf,
  matmulKernel,
  normalizeKernel,
  reduceKernel,
  sumKernel,
  viewed,
  whole,
} from "./kernels.js";

const zeros = (dtype, shape) => new (dtype === "bf16" ? Uint16Array : Float32Array)(sizeOf(shape));

onEachBackend(
  "Counted work",
  (card) => {
    const cores = () => card.driver.info.grid.rows * card.driver.info.grid.columns;
    const runOnZeros = (kernel, ...accesses) =>
      card.run(
        kernel,
        accesses.map(({ buffer }) => zeros(buffer.dtype, buffer.shape)),
      );

    for (const shape of [[4096, 4096], [1_000_003]]) {
      it(`moves an elementwise [${shape}] once, with every core within a tile of even`, async () => {
        const x = whole(0, "f32", shape);
        await runOnZeros(sumKernel([x], whole(1, "f32", shape)), x);
        const { dramReadBytes, dramWrittenBytes, busyCores, mostPackedTiles, leastPackedTiles } =
          card.counted;
        for (const bytes of [dramReadBytes, dramWrittenBytes])
          expect(bytes / (4 * sizeOf(shape))).to.be.within(1, 1.02);
        expect(busyCores).to.equal(cores());
        expect(mostPackedTiles - leastPackedTiles).to.be.at.most(1);
      });
    }

    for (const side of [1024, 2048]) {
      it(`reads the operands of a bf16 matmul of ${side}^3 once`, async () => {
        const [a, b] = [0, 1].map((slot) => whole(slot, "bf16", [side, side]));
        // The lowest precision is blocked like the others, and is the quickest to emulate.
        await runOnZeros(matmulKernel(a, b, "low"), a, b);
        expect(card.counted.dramReadBytes).to.equal(2 * 2 * side * side);
        const busiest = card.counted.mostTileProducts * cores();
        expect((side / 32) ** 3 / busiest).to.be.at.least(card.driver.info.chip === "wormhole" ? 0.9 : 0.7);
      });
    }

    it("reads each weight of a one-row matmul once, over most of the grid", async () => {
      const row = whole(0, "f32", [1, 768]);
      const weights = viewed(whole(1, "bf16", [3072, 768]), (view) => permuteView(view, [1, 0]));
      await runOnZeros(matmulKernel(row, weights), row, weights);
      expect(card.counted.dramReadBytes / (2 * 3072 * 768)).to.be.within(1, 1.02);
      expect(card.counted.busyCores).to.be.at.least(0.75 * cores());
    });

    for (const [op, shape, passes] of [
      ["softmax", [4096, 1024], 1],
      ["softmax", [32, 12_000], 2],
      ["layerNorm", [4096, 1024], 1],
      ["layerNorm", [32, 65_536], 1],
      ["layerNorm", [32, 128_256], 3],
    ]) {
      it(`reads [${shape}] ${["once", "twice", "three times"][passes - 1]} for ${op}, and writes it once`, async () => {
        await card.run(normalizeKernel(op, shape, 1), [zeros("f32", shape)]);
        expect(card.counted.dramReadBytes).to.equal(passes * 4 * sizeOf(shape));
        expect(card.counted.dramWrittenBytes).to.equal(4 * sizeOf(shape));
      });
    }

    it("keeps at least four reads in flight for each barrier", async () => {
      const [a, b] = [0, 1].map((slot) => whole(slot, "f32", [512, 512]));
      const long = whole(0, "f32", [32 * cores(), 256]);
      for (const [kernel, ...inputs] of [
        [sumKernel([long], { ...long, slot: 1 }), long],
        [normalizeKernel("softmax", long.buffer.shape, 1), long],
        [matmulKernel(a, b, "low"), a, b],
      ]) {
        await runOnZeros(kernel, ...inputs);
        expect(card.counted.reads / card.counted.readBarriers).to.be.at.least(4);
      }
    });

    /** For each of a tile's 32 vectors, without what is done once for the tile. */
    async function instructionsFor(dtype, ...ops) {
      const body = loadOf(whole(0, "f32", [32, 32]));
      for (const op of ops) {
        const args = [body.steps.length - 1];
        if (op === "mul")
          args.push(
            body.steps.push({
              op: "scalar",
              scalar: body.scalars.push(0.1) - 1,
              computeType: "f32",
              args: [],
            }) - 1,
          );
        body.steps.push({ op, computeType: "f32", args });
      }
      await runOnZeros({ shape: [32, 32], body, output: whole(1, dtype, [32, 32]) }, ...body.operands);
      return card.counted.mostVectorInstructions / 32;
    }

    it("takes shorter polynomials for a result that is bf16", async () => {
      const [moving, rounding] = [await instructionsFor("f32", "neg"), await instructionsFor("bf16", "neg")];
      for (const op of ["exp", "log", "tanh", "gelu"]) {
        const [full, short] = [await instructionsFor("f32", op), await instructionsFor("bf16", op)];
        expect(short - rounding, op).to.be.below(0.85 * (full - moving));
      }
    });

    it("loads scalars, and three constants of exp or log, once for a tile", async () => {
      // A load, a multiplication and a store.
      expect(Math.floor(await instructionsFor("f32", "mul"))).to.equal(3);
      // Together, only one of the two can have its constants held. Each costs the other two loads.
      const apart = (await instructionsFor("f32", "exp")) + (await instructionsFor("f32", "log")) - 2;
      expect((await instructionsFor("f32", "exp", "log")) - apart).to.be.at.least(5);
    });

    it("writes only attention's output, and reads no tile of keys that is not seen", async () => {
      const shape = [256, 64];
      const [q, k, v, output] = [0, 1, 2, 5].map((slot) => whole(slot, "f32", shape));
      const [keyStart, keyEnd] = [3, 4].map((slot) => whole(slot, "i32", [256, 1]));
      const anchor = {
        op: "attention",
        operands: [q, k, v, keyStart, keyEnd],
        scale: 1,
        precision: "high",
        extras: ["keyStart", "keyEnd"],
      };
      const starts = Int32Array.from({ length: 256 }, (_, query) => query - (query % 32));
      const inputs = [...[q, k, v].map(() => zeros("f32", shape)), starts, starts.map((start) => start + 32)];
      await card.run({ shape, anchor, body: justAnchor("f32"), output }, inputs);
      expect(card.counted.dramWrittenBytes).to.equal(4 * sizeOf(shape));
      expect(card.counted.dramReadBytes).to.equal(3 * 4 * sizeOf(shape) + 2 * 4 * 256);
    });

    it("builds no program for 100 new sizes, ranks and scalars", async () => {
      const kernelsFor = (round) => {
        const shape = [...new Array(round % 7).fill(2), 1 + round * 7, 1 + round * 131];
        const [x, row] = [whole(0, "f32", shape), whole(1, "f32", shape.slice(-1))];
        const sum = sumKernel(
          [x, viewed(row, (view) => broadcastView(view, shape))],
          whole(2, "f32", shape),
          round,
        );
        const [a, b] = [
          whole(0, "f32", [1 + round * 13, 1 + round * 5]),
          whole(1, "f32", [1 + round * 5, 1 + round * 41]),
        ];
        const axis = round % shape.length;
        return [
          sum,
          reduceKernel("sum", "f32", shape, [axis]),
          normalizeKernel("softmax", shape, axis),
          matmulKernel(a, b),
        ];
      };
      const prepare = async (round) => {
        for (const kernel of kernelsFor(round)) await card.prepare(kernel, kernel.output.slot);
      };
      await prepare(0);
      const { compiles } = card.backend.stats();
      for (let round = 1; round <= 100; round++) await prepare(round);
      expect(card.backend.stats().compiles).to.equal(compiles);
    });
  },
  /^emulator:/,
);
