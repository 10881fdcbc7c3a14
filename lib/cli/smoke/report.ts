// The file that `smoke --full` leaves for a card's owner to send us.
import { writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { cpus, machine, release } from "node:os";
import { resolve } from "node:path";
import { messageOf, TenstileError } from "../../support/errors.js";
import { examine } from "../doctor.js";

/** Adds the versions of everything beneath tenstile, and gives the file's path. */
export async function writeReport(outcome: object): Promise<string> {
  const date = new Date().toISOString();
  const versions = {
    tenstile: createRequire(import.meta.url)("../../../package.json").version,
    node: process.version,
    system: `${process.platform} ${release()} on ${machine()}, ${cpus()[0]?.model}`,
  };
  const report = { date, versions, doctor: await examine(), ...outcome };
  const path = resolve(`tenstile-smoke-${date.replace(/\W/g, "")}.json`);
  await writeFile(path, `${JSON.stringify(report, null, 2)}\n`, { flag: "wx" }).catch((cause) => {
    throw new TenstileError("IO_ERROR", `Cannot write the report: ${messageOf(cause)}`, { cause });
  });
  return path;
}
