import { messageOf } from "../../support/errors.js";

export interface Outcome {
  /** "missing" is a part that only some devices need. "error" is one that is there but broken. */
  readonly status: "ok" | "warning" | "missing" | "error";
  readonly detail: string;
  readonly advice?: string;
}

export interface Finding extends Outcome {
  readonly name: string;
}

export type Check = readonly [name: string, look: () => Outcome | Promise<Outcome>];

export function ok(detail: string): Outcome {
  return { status: "ok", detail };
}

export function warning(detail: string, advice: string): Outcome {
  return { status: "warning", detail, advice };
}

export function missing(detail: string, advice: string): Outcome {
  return { status: "missing", detail, advice };
}

/** What a check throws becomes its finding: tenstile's errors already say what to do. */
export async function runCheck([name, look]: Check): Promise<Finding> {
  try {
    return { name, ...(await look()) };
  } catch (error) {
    return { name, status: "error", detail: messageOf(error) };
  }
}
