// `tenstile smoke`: runs checks on a device, in each kind of math that it has, and says how each went.
import type { MathMode } from "../backends/backend.js";
import { TILE_FUNCTIONS } from "../backends/tenstorrent/codegen/tile-functions.js";
import { type Device, openDevice, TenstileError } from "../index.js";
import { catalogue } from "./smoke/catalogue.js";
import { type Check, type Result, runCheck } from "./smoke/check.js";
import { QUICK_CHECKS } from "./smoke/quick.js";
import { writeReport } from "./smoke/report.js";

interface Options {
  readonly device?: string;
  readonly full?: boolean;
  readonly json?: boolean;
}

/** A check that threw. */
interface Failure extends Pick<Result, "name" | "math"> {
  readonly ok: false;
  readonly error: ErrorSummary;
}

type ErrorSummary = Pick<TenstileError, "code" | "message">;

interface Outcome {
  device?: string;
  sdkVersion?: string;
  readonly checks: (Result | Failure)[];
}

export async function smoke(options: Options): Promise<void> {
  const outcome: Outcome = { checks: [] };
  try {
    await runChecks("precise", options, outcome);
    if (outcome.device !== "cpu") await runChecks("native", options, outcome);
  } catch (error) {
    // A card that does not open is what we most need to hear of.
    if (options.full) await report({ ok: false, error: summarize(error), ...outcome });
    throw error;
  }
  const ok = outcome.checks.every((check) => check.ok);
  const verdict = `${outcome.device}: ${ok ? "all results match" : "MISMATCH with"} the reference`;
  console.log(options.json ? JSON.stringify({ ok, ...outcome }, null, 2) : verdict);
  if (options.full) await report({ ok, ...outcome });
  if (!ok) process.exitCode = 1;
}

async function report(outcome: object): Promise<void> {
  console.error(`The report is in ${await writeReport(outcome)}`);
}

function summarize(error: unknown): ErrorSummary {
  if (!(error instanceof TenstileError)) throw error;
  return { code: error.code, message: error.message };
}

/** In native math, the catalogue's other programs would be the same again. */
function checksFor(math: MathMode, full: boolean): readonly Check[] {
  if (!full) return QUICK_CHECKS;
  return [
    ...QUICK_CHECKS,
    ...catalogue().filter(({ op }) => math === "precise" || (op && op in TILE_FUNCTIONS)),
  ];
}

/** A check that throws does not stop the others, unless the device cannot be opened again. */
async function runChecks(
  math: MathMode,
  { device: name, full = false, json }: Options,
  outcome: Outcome,
): Promise<void> {
  let device: Device | undefined;
  try {
    for (const check of checksFor(math, full)) {
      device ??= await openDevice(name, { math, strict: true });
      outcome.device = device.name;
      outcome.sdkVersion ??= await device.session.exclusively((backend) => backend.sdkVersion);
      const result = await runCheck(check, device, math, full).catch(
        (error): Failure => ({ name: check.name, math, ok: false, error: summarize(error) }),
      );
      outcome.checks.push(result);
      if (!json) console.log(format(result));
      if ("error" in result) {
        await device.close();
        device = undefined;
      }
    }
  } finally {
    await device?.close();
  }
}

function format(result: Result | Failure): string {
  const facts =
    "error" in result ? `${result.error.code}: ${result.error.message}` : factsOf(result).join(", ");
  return `${result.ok ? "ok  " : "FAIL"} ${result.math.padEnd(7)} ${result.name}: ${facts}`;
}

function factsOf({
  rewrites,
  launches,
  tileFunctions,
  bound,
  worstError,
  worstUlps,
  worstShareOfBound,
}: Result): string[] {
  const error =
    worstUlps === undefined ? worstError.toExponential(1) : `${Number(worstUlps.toPrecision(3))} ULP`;
  return [
    ...Object.entries(rewrites).flatMap(([pass, count]) => (count > 0 ? [`${pass} x${count}`] : [])),
    launches === 1 ? "1 launch" : `${launches} launches`,
    ...tileFunctions,
    worstError === 0
      ? "exact"
      : `worst error ${error}, which is ${Math.round(100 * worstShareOfBound)}% of its bound (${bound})`,
  ];
}
