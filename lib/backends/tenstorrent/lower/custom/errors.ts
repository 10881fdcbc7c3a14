// Has a compiler's errors point into a user's own source, whatever the compiler puts around it.
import { TenstileError } from "../../../../support/errors.js";
import type { Program, Role } from "../../driver/driver.js";

/** The first mention of a user's line: the error itself, or the call that led to one in a header. */
const LOCATION =
  /\b(reader|compute|writer):(\d+):\d+: +(?:error|fatal error|required from|in .constexpr. expansion|note: in inst)/;
const PROBLEM = /error: (.*)/;

/** Many published examples were written for an SDK that had these names. */
const RENAMED: readonly (readonly [old: RegExp, now: string])[] = [
  [/(?<=["<])compute_kernel_api\//, "api/compute/"],
  [/(?<=["<])compute_kernel_api\.h/, "api/compute/compute_kernel_api.h"],
  [/(?<=["<])dataflow_api\.h/, "api/dataflow/dataflow_api.h"],
  [/(?<=["<])debug\/dprint\.h/, "api/debug/dprint.h"],
  [/\bbinary_op_init_common\b/, "compute_kernel_hw_startup"],
  [/\b(add|sub|mul)_tiles_init\b/, "$1_init"],
  [/\b((?:add|sub|mul)_bcast_\w+_init)_short\b/, "$1"],
  [/\bmm_init\b/, "compute_kernel_hw_startup<SrcOrder::Reverse> and then matmul_init"],
  [/\bmm_init_short\b/, "matmul_init"],
  [/\btranspose_wh(_tile|_init)\b/, "transpose$1"],
];

export function withOwnLines(role: Role, source: string): string {
  return `#line 1 "${role}"\n${source}\n`;
}

/** Names the kernel in a failure to build it, and quotes the line at fault. */
export function buildFailure(name: string, program: Program, error: unknown): unknown {
  if (!(error instanceof TenstileError)) return error;
  const message = [...quoteFor(error.message, program), error.message].join("\n");
  return new TenstileError(error.code, `${name}: ${message}`, { cause: error });
}

function quoteFor(log: string, { reader, compute, writer }: Program): string[] {
  const [, role, line] = LOCATION.exec(log) ?? [];
  const [, problem = "it does not compile"] = PROBLEM.exec(log) ?? [];
  const source = { reader, compute: compute?.source, writer }[role as Role];
  // The directive comes first, so a line's number is its index.
  const text = source?.split("\n")[Number(line)];
  if (source === undefined || text === undefined) return [];
  return [`line ${line} of the ${role} kernel: ${problem}`, `    ${text.trim()}`, ...renamingsIn(source)];
}

function renamingsIn(source: string): string[] {
  return RENAMED.flatMap(([pattern, now]) => {
    const old = pattern.exec(source);
    return old ? [`${old[0]} is from an older SDK. It is now ${now.replace("$1", old[1])}`] : [];
  });
}
