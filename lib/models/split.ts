// How a model's layers are shared among chips, and whether they fit. config.json alone decides.

import { capacityOf } from "../backends/tenstorrent/capacity.js";
import { bytesIn, storageOf } from "../backends/tenstorrent/storage.js";
import { scope, type Tensor } from "../index.js";
import type { Stage } from "../nn/network.js";
import type { WeightDType } from "../nn/weight-dtypes.js";
import { type Role, Weights } from "../nn/weights.js";
import { checkDevice } from "../runtime/device.js";
import { expected, TenstileError } from "../support/errors.js";

export type Build<Network> = (weights: Weights) => Network | Promise<Network>;

/** The layers from `first` up to `end`. */
export interface Share {
  readonly first: number;
  readonly end: number;
  /** Of its weights, on a card. */
  readonly bytes: number;
}

type Footprint = readonly { readonly bytes: number; readonly roles: readonly Role[] }[];

/** Left on each chip for activations and the first blocks of a KV cache. */
const WORKING_BYTES = 2 ** 28;
const MOST_CHIPS = 64;
const SMALLER: readonly WeightDType[] = ["q8", "q4"];

/** Whether the stage with these layers, of so many in all, needs a weight. */
function serves(roles: readonly Role[], { first, end }: Omit<Share, "bytes">, layers: number): boolean {
  return roles.some((role) => {
    if (typeof role === "number") return role >= first && role < end;
    return { embedding: first === 0, head: end === layers, everywhere: true }[role];
  });
}

const layersIn = (all: Iterable<readonly Role[]>): number =>
  new Set([...all].flat().filter((role) => typeof role === "number")).size;

/** With no share it has all the layers. `tensors` are the weights that it needs, which are yet to be computed. */
export async function buildStage<Network>(
  weights: Weights,
  build: Build<Network>,
  share?: Share,
): Promise<{ stage: Stage<Network>; tensors: Tensor[] }> {
  const network = await build(weights);
  const { device, placed, activationDtype, precision } = weights;
  const layers = layersIn(placed.values());
  const { first = 0, end = layers } = share ?? {};
  const tensors = [...placed].flatMap(([weight, roles]) =>
    serves(roles, { first, end }, layers) ? [weight] : [],
  );
  return { stage: { device, activationDtype, precision, first, end, network }, tensors };
}

/** Nothing is computed, so the device is never opened. */
function footprintOf(id: string, build: Build<unknown>, dtype?: WeightDType): Promise<Footprint> {
  return scope(async () => {
    const weights = Weights.of(id, undefined, { device: checkDevice("load", "emulator:wormhole"), dtype });
    await build(weights);
    return [...weights.placed].map(([{ dtype, shape, format }, roles]) => ({
      bytes: bytesIn(storageOf({ dtype, shape, format })),
      roles,
    }));
  });
}

/** The busiest chip reads as few bytes in a step as can be. A step reads only a few rows of an embedding. */
function balance(footprint: Footprint, rooms: readonly number[]): Share[] | undefined {
  const layers = layersIn(footprint.map(({ roles }) => roles));
  const before = new Array<number>(layers + 1).fill(0);
  const others = footprint.filter(({ roles }) => typeof roles[0] !== "number");
  for (const {
    bytes,
    roles: [role],
  } of footprint)
    if (typeof role === "number") before[role + 1] += bytes;
  for (let layer = 0; layer < layers; layer++) before[layer + 1] += before[layer];
  const bytesOf = (first: number, end: number, weights: Footprint): number =>
    weights.reduce(
      (sum, { bytes, roles }) => sum + (serves(roles, { first, end }, layers) ? bytes : 0),
      before[end] - before[first],
    );
  const ofHead = others
    .filter(({ roles }) => roles.includes("head"))
    .map(({ bytes }) => ({ bytes, roles: ["head"] as const }));

  /** For each count of layers, the best way to put so many on the chips so far. */
  let ways = new Map<number, { most: number; shares: Share[] }>([[0, { most: 0, shares: [] }]]);
  for (const room of rooms) {
    const next: typeof ways = new Map();
    for (const [first, way] of ways) {
      for (let end = first + 1; end <= layers; end++) {
        const [bytes, most] = [bytesOf(first, end, others), Math.max(way.most, bytesOf(first, end, ofHead))];
        if (bytes > room) break;
        if (most < (next.get(end)?.most ?? Infinity))
          next.set(end, { most, shares: [...way.shares, { first, end, bytes }] });
      }
    }
    ways = next;
  }
  return ways.get(layers)?.shares;
}

const gigabytes = (bytes: number): string => `${(bytes / 1e9).toFixed(1)} GB`;

/** Gives each card's share, by the cards' names. If there is none, it says how many chips or which dtype would do. */
export async function splitAmong(
  cards: readonly string[],
  id: string,
  build: Build<unknown>,
  dtype?: WeightDType,
): Promise<Share[]> {
  const footprint = await footprintOf(id, build, dtype);
  const layers = layersIn(footprint.map(({ roles }) => roles));
  if (cards.length > layers)
    throw expected(id, `at most one chip for each of its ${layers} layers`, cards.length);
  const rooms = cards.map((name) => capacityOf(name) - WORKING_BYTES);
  const shares = balance(footprint, rooms);
  if (shares) return shares;

  const ways: string[] = [];
  for (let chips = rooms.length + 1; chips <= Math.min(MOST_CHIPS, layers) && ways.length === 0; chips++)
    if (balance(footprint, new Array(chips).fill(Math.min(...rooms))))
      ways.push(`${chips} chips (a list as the device, or --split ${chips})`);
  for (const smaller of SMALLER) {
    if (!balance(await footprintOf(id, build, smaller), rooms)) continue;
    ways.push(`the dtype ${smaller}`);
    break;
  }
  const [needed, held] = [footprint.map(({ bytes }) => bytes), rooms].map((all) =>
    gigabytes(all.reduce((a, b) => a + b)),
  );
  const problem = `${id} has ${needed} of weights in ${dtype ?? "bf16"}, which do not fit in the ${held} of ${cards.join(", ")}`;
  throw new TenstileError(
    "OUT_OF_MEMORY",
    `${problem}. It needs ${ways.join(", or ") || `over ${MOST_CHIPS} chips`}`,
  );
}
