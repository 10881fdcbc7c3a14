import { callAddon } from "./addon.js";

export interface InstructionSets {
  /** Those that this processor can run, slowest first: "baseline", then "avx2" and "avx512", or "neon". */
  readonly available: readonly string[];
  /** The fastest, or the one that TENSTILE_ISA named when the process first asked. */
  readonly active: string;
}

/** Throws UNSUPPORTED if TENSTILE_ISA names one that is not available. */
export function instructionSets(): InstructionSets {
  return callAddon((part: { instructionSets(): InstructionSets }) => part.instructionSets());
}
