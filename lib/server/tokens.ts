// Tokens go through the HTTP thread in typed arrays. Receiving a large request's as plain ones would stall it.
import type { Tokens } from "../models/tokenizer.js";

export interface CompactTokens {
  readonly ids: Uint32Array;
  readonly types?: Uint32Array;
  readonly fullLength: number;
}

export function compact({ ids, types, fullLength }: Tokens): CompactTokens {
  return {
    ids: Uint32Array.from(ids),
    types: types?.some(Boolean) ? Uint32Array.from(types) : undefined,
    fullLength,
  };
}

export function expand({ ids, types, fullLength }: CompactTokens): Tokens {
  return { ids: Array.from(ids), types: types && Array.from(types), fullLength };
}
