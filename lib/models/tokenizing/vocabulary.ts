// The bytes that each token stands for.
import { TenstileError } from "../../support/errors.js";
import { type Step, stepsOf } from "./definition.js";

/** In two arrays, which cross between threads quickly. A token that is no text has no bytes. */
export interface Vocabulary {
  readonly bytes: Uint8Array;
  /** By id, where its bytes end. */
  readonly ends: Uint32Array;
  readonly longest: number;
}

export function bytesOf({ bytes, ends }: Vocabulary, id: number): Uint8Array {
  return bytes.subarray(id > 0 ? ends[id - 1] : 0, ends[id]);
}

export function vocabularyOf(tokens: readonly Uint8Array[]): Vocabulary {
  let [end, longest] = [0, 0];
  const ends = Uint32Array.from(tokens, ({ length }) => {
    [end, longest] = [end + length, Math.max(longest, length)];
    return end;
  });
  return { bytes: new Uint8Array(Buffer.concat(tokens)), ends, longest };
}

/** In GPT-2's alphabet a byte that prints stands for itself, and the characters from U+0100 stand for these. */
const UNPRINTED = [...Array(256).keys()].filter(
  (byte) => byte <= 32 || (byte >= 127 && byte <= 160) || byte === 173,
);
const KNOWN_STEPS = ["ByteLevel", "Metaspace", "Replace", "ByteFallback", "Fuse", "Strip"];

/** How a piece of the model's own vocabulary becomes bytes, in the middle of a text. */
export function spellingOf(decoder: Step | null | undefined): (piece: string) => Uint8Array {
  const types = stepsOf(decoder).map(({ type }) => type);
  const other = types.length === 0 ? "none" : types.find((type) => !KNOWN_STEPS.includes(type));
  if (other)
    throw new TenstileError(
      "UNSUPPORTED",
      `Schemas, tools and logprobs are not supported with the tokenizer's decoder ${other}`,
    );
  if (types.includes("ByteLevel"))
    return (piece) =>
      Uint8Array.from(
        piece,
        (character) => UNPRINTED[character.charCodeAt(0) - 256] ?? character.charCodeAt(0),
      );
  return (piece) =>
    types.includes("ByteFallback") && /^<0x[0-9A-F]{2}>$/.test(piece)
      ? Buffer.from(piece.slice(3, 5), "hex")
      : Buffer.from(piece.replaceAll("▁", " "));
}
