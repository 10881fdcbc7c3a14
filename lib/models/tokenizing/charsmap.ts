// SentencePiece's table of replacements. In base64, it is the size of a trie in four bytes, the trie, and the strings
// that its leaves point into. The trie is a double array of 32-bit units, laid out as by darts-clone.
import { isUtf8 } from "node:buffer";

const UNIT_BYTES = 4;
/** A node's children all lie in one block. */
const BLOCK_BYTES = 256 * UNIT_BYTES;
const IS_LEAF = 2 ** 31;
const HAS_LEAF = 1 << 8;
const IS_FAR = 1 << 9;

/** Whether every look-up stays inside the table. The `tokenizers` library follows its pointers unchecked. */
export function isWholeCharsmap(encoded: unknown): boolean {
  if (typeof encoded !== "string") return false;
  const table = Buffer.from(encoded, "base64");
  if (table.length < UNIT_BYTES || table.toString("base64") !== encoded) return false;
  const size = table.readUInt32LE(0);
  if (size === 0 || size % BLOCK_BYTES !== 0 || UNIT_BYTES + size > table.length) return false;
  const strings = table.subarray(UNIT_BYTES + size);
  const units = Uint32Array.from({ length: size / UNIT_BYTES }, (_, place) =>
    table.readUInt32LE(UNIT_BYTES * (place + 1)),
  );
  const startsString = (at: number): boolean => at <= strings.length && !isContinuation(strings[at]);

  return (
    isUtf8(strings) &&
    units.every((unit, place) => {
      if (unit >= IS_LEAF) return place > 0;
      const children = place ^ ((unit >>> 10) << (unit & IS_FAR ? 8 : 0));
      return children < units.length && (!(unit & HAS_LEAF) || startsString(units[children] % IS_LEAF));
    })
  );
}

const isContinuation = (byte = 0): boolean => byte >> 6 === 0b10;
