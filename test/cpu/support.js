import { TenstileError } from "#lib/errors.js";

export function sameBytes(a, b) {
  return Buffer.from(a).equals(Buffer.from(b));
}

/** The code of the TenstileError that a promise rejects with, or that a function throws. */
export async function failureOf(attempt) {
  try {
    await (typeof attempt === "function" ? attempt() : attempt);
  } catch (error) {
    if (error instanceof TenstileError) return error.code;
    throw error;
  }
  return "no failure";
}
