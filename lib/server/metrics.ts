import { Counter, collectDefaultMetrics, exponentialBuckets, Gauge, Histogram, Registry } from "prom-client";
import type { Outcome } from "./connections.js";
import type { Dispatcher, ServedModel } from "./dispatcher.js";
import type { Replica } from "./replica.js";
import type { Ending } from "./threads/board.js";

const REPLICA_LABELS = ["replica", "device"];
const SECONDS = exponentialBuckets(0.001, 2, 17);

/** What is read off each replica when Prometheus asks. */
type Reading = readonly [name: string, help: string, read: (replica: Replica) => number | undefined];

const REPLICA_GAUGES: readonly Reading[] = [
  ["replica_up", "1 if the replica is ready", ({ state }) => Number(state === "ready")],
  ["device_live_bytes", "Device memory that tensors hold", ({ stats }) => stats?.liveBytes],
  ["generations_running", "Generations that have blocks of the KV cache", ({ stats }) => stats?.running],
  ["generations_waiting", "Generations that wait for blocks", ({ stats }) => stats?.waiting],
  ["kv_blocks_used", "Blocks of the KV cache that generations hold", ({ stats }) => stats?.used],
  ["kv_blocks_cached", "Blocks that only keep a prefix", ({ stats }) => stats?.idle],
  ["kv_blocks_limit", "Blocks that the KV cache may grow to", ({ stats }) => stats?.limit],
];

const REPLICA_COUNTERS: readonly Reading[] = [
  ["replica_reloads", "Times that it has been loaded again", ({ reloads }) => reloads],
  ["device_compiles", "Programs built since the device was opened", ({ stats }) => stats?.compiles],
  [
    "device_cpu_fallbacks",
    "Kernels left to the CPU since the device was opened",
    ({ stats }) => stats?.cpuFallbacks,
  ],
];

export class Metrics {
  readonly registry = new Registry();
  readonly #requests = new Counter(
    this.#named("requests_total", "Requests that have ended", ["route", "status"]),
  );
  readonly #seconds = new Histogram({
    ...this.#named("request_duration_seconds", "From a request's headers to the end of its answer", [
      "route",
    ]),
    buckets: SECONDS,
  });
  readonly #batches = new Counter(this.#named("batches_total", "Batches sent to a replica", REPLICA_LABELS));
  readonly #batchInputs = new Histogram({
    ...this.#named("batch_inputs", "Texts in a batch"),
    buckets: exponentialBuckets(1, 2, 12),
  });
  readonly #batchTokens = new Histogram({
    ...this.#named("batch_tokens", "Tokens in a batch"),
    buckets: exponentialBuckets(16, 2, 12),
  });
  readonly #inputTokens = new Counter(
    this.#named("input_tokens_total", "Tokens given to a model", ["model"]),
  );
  readonly #newTokens = new Counter(
    this.#named("generated_tokens_total", "Tokens of finished generations", ["model"]),
  );
  readonly #cachedTokens = new Counter(
    this.#named("cached_tokens_total", "Prompt tokens that came from the prefix cache", ["model"]),
  );
  readonly #seatSeconds = new Histogram({
    ...this.#named("generation_queue_seconds", "A generation's wait for a replica", ["model"]),
    buckets: SECONDS,
  });
  readonly #firstTokenSeconds = new Histogram({
    ...this.#named("time_to_first_token_seconds", "From a tokenized prompt to its first output", ["model"]),
    buckets: SECONDS,
  });

  constructor(dispatcher: Dispatcher) {
    collectDefaultMetrics({ register: this.registry });
    new Gauge({
      ...this.#named("queue_length", "Requests that are waiting, running, or answered but not yet read"),
      collect() {
        this.set(dispatcher.admitted);
      },
    });
    for (const [name, help, read] of REPLICA_GAUGES) {
      new Gauge({
        ...this.#named(name, help, REPLICA_LABELS),
        collect() {
          for (const replica of dispatcher.replicas) this.set(labelsOf(replica), read(replica) ?? 0);
        },
      });
    }
    for (const [name, help, read] of REPLICA_COUNTERS) {
      new Counter({
        ...this.#named(name, help, REPLICA_LABELS),
        collect() {
          this.reset();
          for (const replica of dispatcher.replicas) this.inc(labelsOf(replica), read(replica) ?? 0);
        },
      });
    }
  }

  countRequest({ route, status, seconds }: Outcome): void {
    this.#requests.inc({ route, status });
    this.#seconds.observe({ route }, seconds);
  }

  countBatch(replica: Replica, { id }: ServedModel, inputs: number, tokens: number): void {
    this.#batches.inc(labelsOf(replica));
    this.#batchInputs.observe(inputs);
    this.#batchTokens.observe(tokens);
    this.#inputTokens.inc({ model: id }, tokens);
  }

  /** Gives the two functions that stop its clocks. */
  timeGeneration({ id }: ServedModel): { seated(): void; begun(): void } {
    return {
      seated: this.#seatSeconds.startTimer({ model: id }),
      begun: this.#firstTokenSeconds.startTimer({ model: id }),
    };
  }

  countGeneration(
    { id }: ServedModel,
    promptTokens: number,
    { cachedTokens, completionTokens }: Ending,
  ): void {
    this.#inputTokens.inc({ model: id }, promptTokens);
    this.#cachedTokens.inc({ model: id }, cachedTokens);
    this.#newTokens.inc({ model: id }, completionTokens);
  }

  #named(
    name: string,
    help: string,
    labelNames: string[] = [],
  ): { name: string; help: string; labelNames: string[]; registers: Registry[] } {
    return { name: `tenstile_${name}`, help, labelNames, registers: [this.registry] };
  }
}

function labelsOf({ index, device }: Replica): Record<string, string | number> {
  return { replica: index, device };
}
