// The numbers that stand for names in plans and in a worker's messages. native/addon/numberings.cpp is their one source.
import type { DType } from "../ir/dtype.js";
import { TenstileError } from "../support/errors.js";
import { callAddon } from "./addon.js";

type InPlans = "dtype" | "kernel" | "instruction" | "fold" | "step" | "access" | "normalization";
type InMessages = "command" | "chip" | "tileFormat" | "memory" | "fidelity";
type Kind = InPlans | InMessages;

interface NumberingsAddon {
  readonly numberings: Record<Kind, () => Record<string, number>>;
}

const known: Partial<Record<Kind, ReadonlyMap<string, number>>> = {};

function numbering(kind: Kind): ReadonlyMap<string, number> {
  known[kind] ??= new Map(Object.entries(callAddon((part: NumberingsAddon) => part.numberings[kind]())));
  return known[kind];
}

export function numberOf(kind: Kind, name: string): number {
  const number = numbering(kind).get(name);
  if (number === undefined) throw new TenstileError("INTERNAL", `The addon has no ${kind} ${name}`);
  return number;
}

export function nameOf(kind: Kind, number: number): string | undefined {
  return [...numbering(kind)].find(([, listed]) => listed === number)?.[0];
}

export function dtypeNumber(dtype: DType): number {
  return numberOf("dtype", dtype);
}
