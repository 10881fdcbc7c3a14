import { execFile } from "node:child_process";
import { type ErrorCode, TenstileError } from "../../../support/errors.js";

const OUTPUT_BYTES = 256 << 20;
const SHOWN_CHARACTERS = 6000;

export interface ToolOptions {
  readonly cwd?: string;
  /** The code of the error if the tool fails. */
  readonly failure: ErrorCode;
  /** What to do if there is no such tool. */
  readonly ifMissing: string;
}

/** Runs a program, never through a shell, and gives what it printed. */
export function runTool(command: string, args: readonly string[], options: ToolOptions): Promise<string> {
  return new Promise((resolve, reject) => {
    execFile(command, args, { cwd: options.cwd, maxBuffer: OUTPUT_BYTES }, (error, stdout, stderr) => {
      if (!error) {
        resolve(stdout);
      } else if (error.code === "ENOENT") {
        reject(new TenstileError("NOT_INSTALLED", `${command} was not found. ${options.ifMissing}`));
      } else {
        const output = `${stdout}${stderr}`.trim().slice(-SHOWN_CHARACTERS);
        reject(
          new TenstileError(options.failure, `${command} failed (${error.signal ?? error.code}):\n${output}`),
        );
      }
    });
  });
}
