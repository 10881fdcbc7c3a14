import { expect } from "chai";
import { Ids } from "#lib/backends/tenstorrent/driver/ids.js";

describe("a driver's ids", () => {
  it("pass over those in use when they wrap", () => {
    const counter = { last: 0 };
    const ids = new Ids(counter);
    const early = [ids.take(), ids.take(), ids.take()];
    ids.giveBack(early[1]);
    counter.last = 2 ** 32 - 2;
    expect(Array.from({ length: 4 }, () => ids.take())).to.deep.equal([2 ** 32 - 1, 0, 2, 4]);
  });
});
