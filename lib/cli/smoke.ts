// `tenstile smoke`: a few small programs, from the graph to the device and back, judged by the reference.
import type { MathMode } from "../backends/backend.js";
import { TILE_FUNCTIONS, toleranceOf } from "../backends/tenstorrent/expression/native.js";
import type { UniformOp } from "../graph/ops.js";
import { ulpError, ulpOf } from "../graph/reference/ulp.js";
import { type Device, explain, openDevice, type Tensor, tensor } from "../index.js";
import { reference } from "../passes.js";

interface Check {
  readonly name: string;
  readonly range: readonly [low: number, high: number];
  readonly ulps: number;
  /** The op that native math leaves to the SDK, whose recorded error is then the bound. */
  readonly nativeOp?: UniformOp;
  build(x: Tensor): Tensor;
}

const CHECKS: readonly Check[] = [
  {
    name: "exp2(x * log2e)",
    range: [-9, 9],
    ulps: 2,
    nativeOp: "exp",
    build: (x) => x.mul(Math.LOG2E).exp2(),
  },
  {
    name: "log2(x) * ln2",
    range: [0.01, 100],
    ulps: 2,
    nativeOp: "log",
    build: (x) => x.log2().mul(Math.LN2),
  },
  {
    name: "1 / (1 + exp2(-x * log2e)) * log(abs(x) + 1)",
    range: [-9, -2],
    ulps: 8,
    build: (x) => x.neg().mul(Math.LOG2E).exp2().add(1).reciprocal().mul(x.abs().add(1).log()),
  },
  { name: "tilize(x)", range: [-1, 1], ulps: 0, build: (x) => x.tilize() },
];

/** Several tiles, so several cores, and ragged on both sides. */
const SHAPE = [70, 100];

interface Result {
  readonly name: string;
  readonly math: MathMode;
  readonly ok: boolean;
  readonly rewrites: Readonly<Record<string, number>>;
  readonly launches: number;
  readonly tileFunctions: readonly string[];
  readonly worstUlps: number;
  /** The worst error as a share of its bound: over 1 is a mismatch. */
  readonly worstShareOfBound: number;
}

export async function smoke({
  device: name,
  json = false,
}: {
  device?: string;
  json?: boolean;
}): Promise<void> {
  const precise = await runChecks(name, "precise");
  const native = precise.device === "cpu" ? [] : (await runChecks(name, "native")).results;
  const results = [...precise.results, ...native];
  const ok = results.every((result) => result.ok);
  const verdict = `${precise.device}: ${ok ? "all results match" : "MISMATCH with"} the reference`;
  console.log(
    json
      ? JSON.stringify({ ok, device: precise.device, checks: results }, null, 2)
      : [...results.map(formatResult), verdict].join("\n"),
  );
  if (!ok) process.exitCode = 1;
}

async function runChecks(
  name: string | undefined,
  math: MathMode,
): Promise<{ device: string; results: Result[] }> {
  const device = await openDevice(name, { math, strict: true });
  try {
    const results: Result[] = [];
    for (const check of CHECKS)
      if (math === "precise" || check.nativeOp) results.push(await runCheck(check, device, math));
    return { device: device.name, results };
  } finally {
    await device.close();
  }
}

async function runCheck(check: Check, device: Device, math: MathMode): Promise<Result> {
  const [low, high] = check.range;
  const length = SHAPE[0] * SHAPE[1];
  const values = Float32Array.from({ length }, (_, i) => low + ((high - low) * i) / length);
  const y = check.build(tensor(values, { shape: SHAPE, device }));

  const { rewrites, kernels } = await explain(y);
  const exact = (await reference(y)) as number[];
  const before = device.stats().launches;
  const actual = (await y.data()) as Float32Array;

  const bound = await boundOf(check, device, math);
  const worst = (measure: (i: number) => number): number => Math.max(...exact.map((_, i) => measure(i)));
  const worstShareOfBound = worst((i) =>
    actual[i] === exact[i] ? 0 : Math.abs(actual[i] - exact[i]) / bound(exact[i]),
  );
  return {
    name: check.name,
    math,
    ok: worstShareOfBound <= 1,
    rewrites,
    launches: device.stats().launches - before,
    tileFunctions: kernels.flatMap(({ tileFunctions }) => tileFunctions),
    worstUlps: worst((i) => ulpError(actual[i], exact[i], "f32")),
    worstShareOfBound,
  };
}

async function boundOf(
  { nativeOp, ulps }: Check,
  device: Device,
  math: MathMode,
): Promise<(exact: number) => number> {
  const sdkVersion = await device.session.exclusively((backend) => backend.sdkVersion);
  const recorded = math === "native" && nativeOp && sdkVersion ? TILE_FUNCTIONS[nativeOp] : undefined;
  return (exact) => (recorded ? toleranceOf(recorded, exact) : ulps * ulpOf(exact, "f32"));
}

function formatResult({
  name,
  math,
  ok,
  rewrites,
  launches,
  tileFunctions,
  worstUlps,
  worstShareOfBound,
}: Result): string {
  const facts = [
    ...Object.entries(rewrites).flatMap(([pass, count]) => (count > 0 ? [`${pass} x${count}`] : [])),
    launches === 1 ? "1 launch" : `${launches} launches`,
    ...tileFunctions,
    `worst error ${Number(worstUlps.toPrecision(3))} ULP (${Math.round(100 * worstShareOfBound)}% of its bound)`,
  ];
  return `${ok ? "ok  " : "FAIL"} ${math.padEnd(7)} ${name}: ${facts.join(", ")}`;
}
