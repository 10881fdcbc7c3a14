// What the members of a crew spend on each other.

import { TILE_SIDE } from "../../../ir/shape.js";
import { TILE_BYTES } from "../driver/driver.js";

/** Of kernels/dataflow/crew.h, for each other member. */
const INSTRUCTIONS = { sending: 60, meeting: 45 };
/** Wormhole's, which has the slower NoC. A meeting waits for a write to be acknowledged, and then for a count. */
const NOC = { bytesPerClock: 32, meetingClocks: 400 };

export function meetingInstructions(size: number): number {
  return (size - 1) * INSTRUCTIONS.meeting;
}

export function sendingInstructions(size: number): number {
  return (size - 1) * INSTRUCTIONS.sending;
}

/** How long a compute kernel waits to have some tiles, of so many rows, from each member. */
export function gatheringClocks(size: number, tiles: number, rows: number): number {
  if (size === 1) return 0;
  const bytes = size * tiles * (rows > TILE_SIDE / 2 ? TILE_BYTES.f32 : TILE_BYTES.f32 / 2);
  return (
    Math.max(bytes / NOC.bytesPerClock, sendingInstructions(size)) +
    meetingInstructions(size) +
    NOC.meetingClocks
  );
}
