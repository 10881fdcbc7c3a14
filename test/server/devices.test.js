import { expect } from "chai";
import { groupedByBoard, replicasOf } from "#lib/server/devices.js";
import { addBoard, useScratch } from "../driver/scratch.js";

describe("the server's --device flags, on a made-up /dev and /sys", () => {
  const scratch = useScratch();
  const threads = (flags, split) => groupedByBoard(replicasOf(flags, split, scratch.folder), scratch.folder);
  const boards = (...flags) => threads(flags).map((replicas) => replicas.flat());

  it("put a replica on each chip, and the chips of a board together", () => {
    addBoard(scratch.folder, 0, "01", "n300");
    addBoard(scratch.folder, 1, "41", "n150");
    expect(boards("tt:all")).to.deep.equal([["tt:0", "tt:1"], ["tt:2"]]);
    expect(boards("tt:2", "cpu", "tt:0")).to.deep.equal([["tt:2"], ["cpu"], ["tt:0"]]);
    expect(() => boards("tt:all", "tt:1")).to.throw("tt:1 is named twice");
  });

  it("make replicas of several chips, and keep those that share a board together", () => {
    for (const [index, model] of ["n150", "n300", "n150", "n300"].entries())
      addBoard(scratch.folder, index, `0${index + 1}`, model);
    expect(threads(["tt:all"], 2)).to.deep.equal([
      [
        ["tt:0", "tt:1"],
        ["tt:2", "tt:3"],
      ],
      [["tt:4", "tt:5"]],
    ]);
    expect(() => threads(["tt:all"], 4)).to.throw("divides the 6 devices");
    expect(() => threads(["cpu", "tt:0"], 2)).to.throw("cards as the devices");
  });

  it("never take the CPU for tt:all", () => {
    expect(() => boards("tt:all")).to.throw("no card was found");
  });
});
