/** Why a call failed. These names are stable: programs may switch on them. */
export type ErrorCode =
  | "INVALID_ARGUMENT"
  | "INVALID_SHAPE"
  | "INVALID_DTYPE"
  | "INVALID_FILE"
  | "OUT_OF_RANGE"
  | "OUT_OF_MEMORY"
  | "DISPOSED"
  | "UNSUPPORTED"
  | "IO_ERROR"
  | "NOT_INSTALLED"
  | "DEVICE_MISMATCH"
  | "DEVICE_NOT_FOUND"
  | "DEVICE_BUSY"
  | "DEVICE_CLOSED"
  | "DEVICE_LOST"
  | "DEVICE_TIMEOUT"
  | "COMPILE_FAILED"
  | "KERNEL_FAULT"
  | "INTERNAL";

/** The one error type that tenstile throws. */
export class TenstileError extends Error {
  override readonly name = "TenstileError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** An error of the form "sum: expected an axis from -2 to 1, received 5". */
export function expected(
  where: string,
  wanted: string,
  received: unknown,
  code: ErrorCode = "INVALID_ARGUMENT",
): TenstileError {
  return new TenstileError(code, `${where}: expected ${wanted}, received ${describe(received)}`);
}

/** Whether the device is gone, so that the same work may succeed on another. */
export function isDeviceFault(error: unknown): error is TenstileError {
  return error instanceof TenstileError && (error.code === "DEVICE_LOST" || error.code === "DEVICE_TIMEOUT");
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

const SHOWN_ITEMS = 12;
const SHOWN_CHARACTERS = 80;

function describe(value: unknown, nested = false): string {
  if (typeof value === "string") return JSON.stringify(value.slice(0, SHOWN_CHARACTERS));
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null) return String(value);
  if (!Array.isArray(value)) return `an instance of ${value.constructor?.name ?? "Object"}`;
  if (nested) return "[...]";
  const items = value.slice(0, SHOWN_ITEMS).map((item) => describe(item, true));
  return `[${items.join(",")}${value.length > SHOWN_ITEMS ? ",..." : ""}]`;
}
