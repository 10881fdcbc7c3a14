import type { DType } from "../ir/dtype.js";
import type { Precision } from "../ir/ops/matmul.js";
import { sameShape } from "../ir/shape.js";
import { checkDevice, type Device, openDevice } from "../runtime/device.js";
import {
  A_BOOLEAN,
  A_NON_NEGATIVE,
  A_STRING,
  ANYTHING,
  checkOptions,
  isPlainObject,
  limitMethods,
  oneOf,
} from "../support/arguments.js";
import { expected, TenstileError } from "../support/errors.js";
import { bytesOfArray } from "../tensor/encoding.js";
import { Feed } from "./feeds.js";
import { nameOfDType, type TypeName } from "./file/data-types.js";
import type { Port } from "./file/graph.js";
import { type ExternalData, type ModelSource, openSource } from "./file/source.js";
import { Runner } from "./runner.js";
import { checkContents, type Tensor, type TensorLike } from "./tensor.js";

/** The options of `InferenceSession.create`. It also takes those of onnxruntime's that only tune or log. */
export interface SessionOptions {
  /** A device, or its name. By default, where a tensor with no device goes. */
  readonly device?: Device | string;
  /** Of products and convolutions, as in `matmul`. It is "high" by default, and "highest" is true f32. */
  readonly precision?: Precision;
  /** The external data of a model that is given as bytes, or that lies elsewhere. */
  readonly externalData?: readonly ExternalData[];
  /** The threads of a CPU that is only named. */
  readonly intraOpNumThreads?: number;
  readonly [hint: string]: unknown;
}

/** What a model says of an input or an output. An axis of any length is a name. */
export interface ValueMetadata {
  readonly name: string;
  readonly isTensor: true;
  readonly type: TypeName;
  readonly shape: readonly (number | string)[];
}

type Tensors = Readonly<Record<string, TensorLike>>;
/** The names of the outputs that are wanted, each perhaps with a tensor to fill. */
export type Fetches = readonly string[] | Readonly<Record<string, TensorLike | null>>;

const CREATE = "InferenceSession.create";
const LOGGING = { logSeverityLevel: A_NON_NEGATIVE, logVerbosityLevel: A_NON_NEGATIVE };
const RUN_HINTS = { ...LOGGING, tag: A_STRING };
const isExternalData = (each: unknown): boolean => isPlainObject(each) && typeof each.path === "string";
const CHECKS = {
  device: ANYTHING,
  precision: oneOf("highest", "high", "medium", "low"),
  externalData: [
    "a list of { path, data }",
    (list: unknown) => Array.isArray(list) && list.every(isExternalData),
  ],
  intraOpNumThreads: [
    "a whole number",
    (count: unknown) => Number.isSafeInteger(count) && Number(count) >= 0,
  ],
  // None of these can change a result.
  ...LOGGING,
  logId: A_STRING,
  interOpNumThreads: A_NON_NEGATIVE,
  graphOptimizationLevel: A_STRING,
  executionMode: A_STRING,
  enableCpuMemArena: A_BOOLEAN,
  enableMemPattern: A_BOOLEAN,
  freeDimensionOverrides: ANYTHING,
} as const;

/** An ONNX model on a device, as in onnxruntime-common. Runs may overlap. */
export class InferenceSession {
  /** The device that holds the weights and runs the model. */
  readonly device: Device;
  readonly inputNames: readonly string[];
  readonly outputNames: readonly string[];
  readonly inputMetadata: readonly ValueMetadata[];
  readonly outputMetadata: readonly ValueMetadata[];
  readonly #runner: Runner;
  readonly #ownsDevice: boolean;
  readonly #runs = new Set<Promise<unknown>>();
  #released?: Promise<void>;

  /** @internal */
  constructor(runner: Runner, device: Device, ownsDevice: boolean) {
    const { inputs, outputs } = runner.model.graph;
    [this.inputMetadata, this.outputMetadata] = [inputs.map(metadataOf), outputs.map(metadataOf)];
    [this.inputNames, this.outputNames] = [inputs, outputs].map((ports) => ports.map(({ name }) => name));
    this.device = device;
    this.#runner = runner;
    this.#ownsDevice = ownsDevice;
  }

  /** Loads a model from its path or its bytes. Rejects with `UNSUPPORTED`, and lists all that tenstile lacks for it. */
  static async create(model: ModelSource, options: SessionOptions = {}): Promise<InferenceSession> {
    const {
      precision = "high",
      externalData,
      intraOpNumThreads: threads,
    } = checkOptions(CREATE, options, CHECKS);
    const named = checkDevice(CREATE, options.device);
    const ownsDevice = Boolean(threads) && named.name === "cpu";
    if (ownsDevice && typeof options.device === "object")
      throw expected(CREATE, "no intraOpNumThreads beside an open device, which has its own", threads);
    const source = await openSource(model, externalData);
    const device = ownsDevice ? await openDevice("cpu", { threads }) : named;
    try {
      const runner = await Runner.load(source, device, precision);
      const { unsupported } = runner.model;
      if (unsupported.length === 0) return new InferenceSession(runner, device, ownsDevice);
      await runner.release();
      throw new TenstileError(
        "UNSUPPORTED",
        `${source.name}: these are not supported: ${unsupported.join("; ")}`,
      );
    } catch (error) {
      if (ownsDevice) await device.close();
      throw error;
    }
  }

  /** Gives all the outputs by name, or those in `fetches`. The feeds' data must be left alone until it ends. */
  run(feeds: Tensors, fetches?: Fetches, options?: object): Promise<Record<string, Tensor>>;
  run(feeds: Tensors, options: object): Promise<Record<string, Tensor>>;
  async run(feeds: Tensors, fetches: object = {}, options: object = {}): Promise<Record<string, Tensor>> {
    if (this.#released) throw new TenstileError("DISPOSED", "run: the session was released");
    this.device.checkUsable("run");
    const isOptions =
      isPlainObject(fetches) && !Object.keys(fetches).some((name) => this.outputNames.includes(name));
    for (const hints of isOptions ? [fetches, options] : [options]) checkOptions("run", hints, RUN_HINTS);
    const wanted = this.#checkFetches(isOptions ? this.outputNames : fetches);
    const outputs = wanted.map(([name]) => this.outputNames.indexOf(name));

    const running = this.device.session.serving(this.#runner.run(this.#checkFeeds(feeds), outputs));
    this.#runs.add(running);
    const results = await running.finally(() => this.#runs.delete(running));
    return Object.fromEntries(
      wanted.map(([name, into], i) => [name, into ? fill(name, into, results[i]) : results[i]]),
    );
  }

  /** Waits for the runs that have begun, and frees the weights. */
  release(): Promise<void> {
    this.#released ??= Promise.allSettled(this.#runs).then(async () => {
      await this.#runner.release();
      if (this.#ownsDevice) await this.device.close();
    });
    return this.#released;
  }

  /** Releases the session at the end of an `await using` block. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.release();
  }

  #checkFeeds(feeds: Tensors): Feed[] {
    if (Object(feeds) !== feeds || Array.isArray(feeds)) throw expected("run", "tensors by name", feeds);
    const stray = Object.keys(feeds).find((name) => !this.inputNames.includes(name));
    if (stray !== undefined) throw expected("run", `an input among ${this.inputNames.join(", ")}`, stray);
    return this.#runner.model.graph.inputs.map((port) => new Feed(this.device, port, feeds[port.name]));
  }

  #checkFetches(fetches: unknown): [string, TensorLike?][] {
    if (!Array.isArray(fetches) && !isPlainObject(fetches))
      throw expected("run", "fetches or options", fetches);
    const wanted = Array.isArray(fetches) ? fetches.map((name) => [name]) : Object.entries(fetches);
    const stray = wanted.find(([name]) => !this.outputNames.includes(name));
    if (!stray && wanted.length > 0) return wanted as [string, TensorLike?][];
    throw expected("run", `an output among ${this.outputNames.join(", ")}`, stray?.[0]);
  }
}

limitMethods(InferenceSession, { create: 2 });
limitMethods(InferenceSession.prototype as { run(a: never, b: never, c: never): unknown }, { run: 3 });
limitMethods(InferenceSession.prototype, { release: 0 });

function metadataOf({ name, dtype, shape = [] }: Port): ValueMetadata {
  return { name, isTensor: true, type: nameOfDType(dtype as DType), shape: [...shape] };
}

function fill(name: string, into: TensorLike, result: Tensor): Tensor {
  const where = `run: the output ${name}`;
  const data = checkContents(where, into);
  if (into.type !== result.type || !sameShape(into.dims, result.dims))
    throw expected(where, `a tensor of ${result.type} and [${result.dims}]`, into.dims, "INVALID_SHAPE");
  bytesOfArray(data).set(bytesOfArray(result.data));
  return into as Tensor;
}
