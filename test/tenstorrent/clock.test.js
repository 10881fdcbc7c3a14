// The model's figures for readers and writers, beside ttsim's clock.
import { expect } from "chai";
import { Device } from "#lib/runtime/device.js";
import { Session } from "#lib/runtime/session.js";
import { onEachBackend } from "./card.js";
import { startClock } from "./clock.js";
import { LAUNCHES, modelled } from "./launches.js";

/** One for each way in which tiles move. */
const TIMED = [
  "a wide slice",
  "a narrow slice",
  "a shifted slice",
  "every other column",
  "a slice from the third row",
  "a large transpose",
  "a large gather",
  "a large chain",
  "a chain by a column",
  "a large matmul",
  "a matmul with a bias",
  "a row by quantized weights",
  "a tile of rows by bfp4_b weights",
  "quantizing",
  "unpacking",
  "a scatter",
  "causal attention in groups",
  "decode from a pool",
];

onEachBackend(
  "Instructions on the simulator's clock",
  (card) => {
    let readClock;
    before(() => {
      readClock = startClock(card.driver);
    });

    async function time(name) {
      const device = new Device(new Session("card", async () => card.backend));
      const { result, works } = await modelled(card, device, LAUNCHES[name]);
      await result.eval();
      return { work: works[0], counted: await readClock() };
    }

    for (const name of TIMED) {
      it(`are within 15% of the model's for ${name}`, async () => {
        const { work, counted } = await time(name);
        expect(work.readerInstructions / counted.reader, `reader, of ${counted.reader}`).to.be.within(
          0.85,
          1.15,
        );
        expect(work.writerInstructions / counted.writer, `writer, of ${counted.writer}`).to.be.within(
          0.85,
          1.15,
        );
      });
    }

    it("are at most 60 for a tile that is a page, start-up included", async () => {
      const { rows, columns } = card.driver.info.grid;
      const { counted } = await time("a wide slice");
      const tiles = Math.ceil((2048 / 32) ** 2 / (rows * columns));
      expect(Math.max(counted.reader, counted.writer) / tiles).to.be.at.most(60);
    });
  },
  /^simulator:/,
);
