// What a decoder reads in one step, and how that travels to the device: as one vector of integers.
import type { Tensor } from "../index.js";
import { BLOCK_KEYS } from "../ir/ops/attention.js";
import { TILE_SIDE } from "../ir/shape.js";
import { SPARE_BLOCK } from "./block-manager.js";
import { powerOfTwoFrom } from "./kv-cache.js";

/** Tokens of one sequence, from the position `start`. Its block table has room for them. */
export interface Span {
  readonly ids: readonly number[];
  readonly start: number;
  readonly blockTable: readonly number[];
  /** Whether the whole sequence is past the model's short context. */
  readonly isLong?: boolean;
}

/** A span of one token is decoded. Only the first may have more, which are prefilled. */
export type Step = readonly Span[];

/**
 * A step's rows are those of the prefill and then those of the decodes. Rows that attend to nothing fill it up, before
 * the one and after the others, so the rows whose logits count are neighbours.
 */
export type StepSize = {
  readonly prefillRows: number;
  readonly decodeRows: number;
  readonly tableWidth: number;
};

const PREFILL_GRAIN = 16;
const DECODE_GRAIN = 8;

const roundUp = (count: number, grain: number): number => Math.ceil(count / grain) * grain;
const bucket = (count: number, grain: number): number =>
  Math.min(powerOfTwoFrom(count), roundUp(count, grain));

/** Steps come in few sizes, since each is planned. Those that both prefill and decode come in fewer still. */
export function sizeOfStep(step: Step, leastWidth: number): StepSize {
  const prefilled = step[0].ids.length > 1 ? step[0].ids.length : 0;
  const decoded = step.length - Math.sign(prefilled);
  const isMixed = prefilled > 0 && decoded > 0;
  return {
    prefillRows: isMixed
      ? Math.max(powerOfTwoFrom(prefilled), PREFILL_GRAIN)
      : bucket(prefilled, PREFILL_GRAIN),
    decodeRows: isMixed ? roundUp(decoded, DECODE_GRAIN) : bucket(decoded, DECODE_GRAIN),
    tableWidth: powerOfTwoFrom(Math.max(leastWidth, ...step.map(({ blockTable }) => blockTable.length))),
  };
}

/** How many rows have logits: one for each span, and then any that fill up. */
export const sampledRows = ({ prefillRows, decodeRows }: StepSize): number =>
  Math.sign(prefillRows) + decodeRows;

function lengthsOf({ prefillRows, decodeRows, tableWidth }: StepSize) {
  const rows = prefillRows + decodeRows;
  return {
    ids: rows,
    positions: rows,
    isLong: rows,
    /** Where each token goes among the rows of the KV cache. */
    slots: rows,
    /** Each position plus one: a token sees itself and those before it. */
    prefillEnds: prefillRows,
    prefillTable: Math.sign(prefillRows) * tableWidth,
    decodeEnds: decodeRows,
    decodeTables: decodeRows * tableWidth,
  };
}

export type Fields<Field> = Record<keyof ReturnType<typeof lengthsOf>, Field>;

/** Each field starts a row of a card's tile. */
function fieldsOf<Field>(size: StepSize, cut: (start: number, end: number) => Field): Fields<Field> {
  let next = 0;
  const fields = Object.entries(lengthsOf(size)).map(([name, length]) => {
    const start = next;
    next += roundUp(length, TILE_SIDE);
    return [name, cut(start, start + length)];
  });
  return Object.fromEntries(fields);
}

export function packStep(step: Step, size: StepSize): Int32Array {
  const packed = new Int32Array(fieldsOf(size, (_, end) => end).decodeTables);
  const fields = fieldsOf(size, (start, end) => packed.subarray(start, end));
  const { prefillRows, tableWidth } = size;
  fields.slots.fill(SPARE_BLOCK * BLOCK_KEYS);
  let row = prefillRows > 0 ? prefillRows - step[0].ids.length : 0;
  for (const { ids, start, blockTable, isLong = false } of step) {
    const decode = row - prefillRows;
    if (decode < 0) fields.prefillTable.set(blockTable);
    else fields.decodeTables.set(blockTable, decode * tableWidth);
    for (let position = start; position < start + ids.length; position++, row++) {
      fields.ids[row] = ids[position - start];
      fields.positions[row] = position;
      fields.isLong[row] = Number(isLong);
      fields.slots[row] =
        blockTable[Math.floor(position / BLOCK_KEYS)] * BLOCK_KEYS + (position % BLOCK_KEYS);
      if (decode < 0) fields.prefillEnds[row] = position + 1;
      else fields.decodeEnds[decode] = position + 1;
    }
  }
  return packed;
}

export function unpackStep(packed: Tensor, size: StepSize): Fields<Tensor> {
  return fieldsOf(size, (start, end) => packed.slice([start, end]));
}
