// Threefry-2x32 with 20 rounds, from "Parallel random numbers: as easy as 1, 2, 3" (Salmon and others, 2011).
import type { Operand } from "../operands.js";
import type { Tensor } from "../tensor.js";

/** The rotations of four rounds. The key is added after each four. */
const ROTATIONS = [
  [13, 15, 26, 6],
  [17, 29, 16, 24],
];
const KEY_ADDITIONS = 5;
const KEY_PARITY = 0x1bd11bda;

function rotateLeft(word: Tensor, places: number): Tensor {
  return word.leftShift(places).bitwiseOr(word.rightShift(32 - places));
}

/** Two random words for each counter. All words are u32, and they broadcast. */
export function threefry(
  key: readonly [Tensor, Tensor],
  counter: readonly [Operand, Operand],
): [Tensor, Tensor] {
  const schedule = [...key, key[0].bitwiseXor(key[1]).bitwiseXor(KEY_PARITY)];
  let [left, right] = [key[0].add(counter[0]), key[1].add(counter[1])];
  for (let addition = 1; addition <= KEY_ADDITIONS; addition++) {
    for (const places of ROTATIONS[(addition - 1) % 2]) {
      left = left.add(right);
      right = rotateLeft(right, places).bitwiseXor(left);
    }
    left = left.add(schedule[addition % 3]);
    right = right.add(schedule[(addition + 1) % 3]).add(addition);
  }
  return [left, right];
}
