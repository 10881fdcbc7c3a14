import { cardChecks } from "./doctor/cards.js";
import { type Check, type Finding, runCheck } from "./doctor/check.js";
import { softwareChecks } from "./doctor/software.js";

/** `system` is the root of the file system. */
export function examine(system = "/"): Promise<Finding[]> {
  const checks: Check[] = [...softwareChecks(), ...cardChecks(system)];
  return Promise.all(checks.map(runCheck));
}

function describe({ name, status, detail, advice }: Finding): string {
  const line = `${status.padEnd(9)}${name.padEnd(17)}${detail}`;
  return advice ? `${line}\n${" ".repeat(26)}-> ${advice}` : line;
}

/** `tenstile doctor`: says what it found, and what to do about the rest. A missing card or SDK is no failure. */
export async function doctor({ json = false }: { json?: boolean } = {}): Promise<void> {
  const findings = await examine();
  const ok = findings.every(({ status }) => status !== "error");
  console.log(json ? JSON.stringify({ ok, findings }, null, 2) : findings.map(describe).join("\n"));
  if (!ok) process.exitCode = 1;
}
