import "../index.js";
import type { Port } from "../onnx/file/graph.js";
import { type Inspection, inspectModel, type Placement } from "../onnx/inspect.js";
import { checkDevice } from "../runtime/device.js";
import { expected } from "../support/errors.js";

interface InspectFlags {
  readonly device?: string;
  readonly dim?: readonly string[];
  readonly json?: boolean;
}

/** `tenstile inspect`: it fails if the model could not run. */
export async function inspect(path: string, { device, dim = [], json }: InspectFlags): Promise<void> {
  const found = await inspectModel(
    path,
    checkDevice("--device", device),
    Object.fromEntries(dim.map(parseDim)),
  );
  // The names are the file's, and a terminal would obey their control characters.
  const lines = json ? [JSON.stringify(found)] : linesOf(found).map((line) => line.replace(/\p{Cc}/gu, "?"));
  console.log(lines.join("\n"));
  if (!found.placement) process.exitCode = 1;
}

function parseDim(text: string): [string, number] {
  const [, name, length] = /^(.*)=(\d+)$/s.exec(text) ?? [];
  if (name === undefined) throw expected("--dim", "a name and a length, such as height=224", text);
  return [name, Number(length)];
}

const listed = (counts: object, between = " x"): string =>
  Object.entries(counts)
    .map((entry) => entry.join(between))
    .join(", ") || "none";

const portLine = ({ name, dtype, shape }: Port): string =>
  `  ${name}: ${dtype ?? "?"}${shape ? `[${shape}]` : ""}`;

function linesOf({ opsets, inputs, outputs, ops, unsupported, placement, failure }: Inspection): string[] {
  return [
    `Opsets: ${Object.entries(opsets)
      .map(([domain, version]) => `${domain || "ONNX"} ${version}`)
      .join(", ")}`,
    ...["Inputs:", ...inputs.map(portLine), "Outputs:", ...outputs.map(portLine)],
    `Ops: ${listed(ops)}`,
    ...(unsupported.length > 0 ? ["Not supported:", ...unsupported.map((each) => `  ${each}`)] : []),
    ...(placement ? placementLines(placement) : []),
    ...(failure
      ? ["Every op is supported, but it does not run with these lengths. Set them with --dim.", failure]
      : []),
  ];
}

function placementLines({
  device,
  dims,
  traced,
  onHost,
  kernels,
  onCpu,
  isPlannedOnce,
}: Placement): string[] {
  return [
    `Lengths: ${listed(dims, "=")}`,
    `Nodes that run each time: ${listed(traced)}`,
    `Of those, in JavaScript: ${listed(onHost)}`,
    `Kernels on ${device}: ${listed(kernels)}`,
    ...(device === "cpu" ? [] : [`Kernels left to the CPU: ${onCpu.length || "none"}`]),
    ...onCpu.map((kernel) => `  ${kernel}`),
    ...(isPlannedOnce
      ? []
      : ["Its course depends on computed values, so each run is planned anew. These are its last kernels."]),
  ];
}
