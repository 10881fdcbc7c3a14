import { expect } from "chai";
import iconv from "iconv-lite";
import { readLines } from "#lib/cli/lines.js";

const TEXTS = ["café 猫 🐈", "", "last"];

async function linesOf(bytes, { encoding, chunkBytes = bytes.length } = {}) {
  async function* chunks() {
    for (let start = 0; start < bytes.length; start += chunkBytes)
      yield bytes.subarray(start, start + chunkBytes);
  }
  const all = [];
  try {
    for await (const lines of readLines("in", chunks(), encoding)) all.push(...lines);
  } catch (error) {
    return error.message;
  }
  expect(all.map(({ number }) => number)).to.deep.equal(all.map((_, index) => index + 1));
  return all.map(({ text }) => text);
}

describe("reading lines", () => {
  for (const encoding of ["utf-8", "utf-16le", "utf-16be", "utf-32le", "utf-32be"]) {
    it(`reads ${encoding} and drops its mark, with any line end and wherever chunks end`, async () => {
      for (const end of ["\n", "\r\n", "\r", "\r\r\n"])
        for (const last of ["", end])
          for (const chunkBytes of [1, 3, 1000]) {
            const bytes = iconv.encode(`\ufeff${TEXTS.join(end)}${last}`, encoding);
            expect(await linesOf(bytes, { encoding, chunkBytes }), JSON.stringify(end)).to.deep.equal(TEXTS);
          }
    });
  }

  it("reads a file of one byte, an empty one, and two that were joined", async () => {
    expect(await linesOf(Buffer.from("a"))).to.deep.equal(["a"]);
    expect(await linesOf(Buffer.from(""))).to.deep.equal([]);
    expect(await linesOf(Buffer.from("\ufeffa\n\ufeffb\n"))).to.deep.equal(["a", "b"]);
  });

  it("names the line that another encoding spoils, and reads it when told which", async () => {
    const windows = iconv.encode("one\n“café”\n", "windows-1252");
    expect(await linesOf(windows)).to.include("in: line 2 is not text in UTF-8");
    expect(await linesOf(windows, { encoding: "windows-1252" })).to.deep.equal(["one", "“café”"]);
    expect(await linesOf(Buffer.from("a\nb\0"))).to.match(/line 2 .* has a NUL/);
    for (const text of ["one\n", "\ufeffone\n", "\ufeff猫"])
      for (const wide of [iconv.encode(text, "utf-16le"), iconv.encode(text, "utf-16be")]) {
        expect(await linesOf(wide)).to.match(/line 1 is not text in UTF-8.*--encoding utf-16/);
        expect(await linesOf(wide, { encoding: "utf-16" })).to.deep.equal([text.trim()]);
      }
  });

  it("does not gather a line without bound", async () => {
    const endless = Buffer.from(`a\n${"b".repeat(2_000_000)}`);
    expect(await linesOf(endless, { chunkBytes: 2 ** 18 })).to.include("line 2 is over 1000000 characters");
  });
});
