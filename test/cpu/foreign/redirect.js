// Loaded before the tests by scripts/test-foreign.js: sends the addon's computing to runner.cpp.
import { execFileSync, spawn } from "node:child_process";
import { mkdtempSync, openSync, readSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { addon } from "#lib/addon/addon.js";

const [command, ...args] = JSON.parse(process.env.FOREIGN_RUNNER);
const folder = mkdtempSync(join(tmpdir(), "tenstile-foreign-"));
const pipes = ["requests", "answers"].map((name) => join(folder, name));
execFileSync("mkfifo", pipes);
spawn(command, [...args, ...pipes], { stdio: "inherit" }).unref();
const [requests, answers] = [openSync(pipes[0], "w"), openSync(pipes[1], "r")];
rmSync(folder, { recursive: true });

function bytesOf(data) {
  return ArrayBuffer.isView(data)
    ? Buffer.from(data.buffer, data.byteOffset, data.byteLength)
    : Buffer.from(data);
}

function read(size) {
  const bytes = Buffer.alloc(size);
  for (let done = 0; done < size; ) {
    const count = readSync(answers, bytes, done, size - done);
    if (count === 0) throw new Error("The runner has died");
    done += count;
  }
  return bytes;
}

const receive = () => read(read(8).readDoubleLE());

function call(isPlan, threads, words, buffers) {
  for (const packet of [
    Float64Array.of(isPlan, threads, buffers.length),
    Float64Array.from(words),
    ...buffers,
  ]) {
    writeFileSync(requests, Float64Array.of(packet.byteLength));
    writeFileSync(requests, bytesOf(packet));
  }
  const [code, message] = [String(receive()), String(receive())];
  for (const buffer of buffers) receive().copy(bytesOf(buffer));
  if (code) throw Object.assign(new Error(message), { code });
}

Object.assign(addon(), {
  runPlan: (words, buffers, threads) => call(true, threads, words, buffers),
  changeLayout: (toTiles, rows, tiles, ...rest) => call(false, rest.pop(), [toTiles, ...rest], [rows, tiles]),
});
