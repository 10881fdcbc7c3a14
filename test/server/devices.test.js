import { expect } from "chai";
import { devicesByBoard } from "#lib/server/devices.js";
import { addBoard, useScratch } from "../driver/scratch.js";

describe("the server's --device flags, on a made-up /dev and /sys", () => {
  const scratch = useScratch();
  const boards = (...flags) => devicesByBoard(flags, scratch.folder);

  it("put a replica on each chip, and the chips of a board together", () => {
    addBoard(scratch.folder, 0, "01", "n300");
    addBoard(scratch.folder, 1, "41", "n150");
    expect(boards("tt:all")).to.deep.equal([["tt:0", "tt:1"], ["tt:2"]]);
    expect(boards("tt:2", "cpu", "tt:0")).to.deep.equal([["tt:2"], ["cpu"], ["tt:0"]]);
    expect(() => boards("tt:all", "tt:1")).to.throw("tt:1 is named twice");
  });

  it("never take the CPU for tt:all", () => {
    expect(() => boards("tt:all")).to.throw("no card was found");
  });
});
