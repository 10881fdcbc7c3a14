import { releaseHost } from "../addon/memory.js";
import type { DeviceBuffer } from "../backends/backend.js";
import type { Operation } from "../ir/ops/index.js";
import type { TensorType } from "../ir/shape.js";
import type { StorageFormat } from "../ir/storage-formats.js";
import type { TenstileError } from "../support/errors.js";
import type { Call } from "./call.js";
import type { Session } from "./session.js";

export type State =
  /** Not computed yet. */
  | {
      readonly kind: "pending";
      readonly operation: Operation;
      readonly inputs: readonly Value[];
      /** Further inputs, which only the op's reference reads. They are held, but no plan uploads or computes them. */
      readonly referenceInputs?: readonly Value[];
      /** All the outputs of an op that has several. */
      readonly siblings?: readonly Value[];
    }
  /** A result of work that is not part of the graph: a jitted function, or a move between devices. */
  | { readonly kind: "promised"; readonly call: Call }
  /** Given by the user, and not uploaded yet. */
  | { readonly kind: "host"; readonly bytes: ArrayBuffer }
  | { readonly kind: "resident"; readonly buffer: DeviceBuffer }
  /** An argument of a function that `jit` is tracing. */
  | { readonly kind: "placeholder" }
  /** It was being overwritten by a run that failed. */
  | { readonly kind: "lost"; readonly error: TenstileError }
  | { readonly kind: "released" };

const RELEASED: State = { kind: "released" };
const NONE: readonly Value[] = [];

/**
 * What a tensor's elements are. That never changes, though the way they are held does. Reference counts free memory
 * early and tell when a buffer may be overwritten; a value whose holders were dropped is left to the garbage collector.
 */
export class Value {
  /** A value takes hold of its inputs only once it is held itself, so one that is made and not used costs nothing. */
  references = 0;
  private readonly cameOfCall: boolean;
  /** The value of all its elements, where that is known. */
  uniform?: number;
  /** It is a result of `assign`, and is kept once computed. */
  isAssigned = false;
  /** It has indices or an integer sum that could not be checked beforehand, so computing it may fail half way. */
  mayFail = false;
  /** Set if it is a result of `quantize`. */
  format?: StorageFormat;

  constructor(
    readonly session: Session,
    readonly type: TensorType,
    public state: State,
  ) {
    this.cameOfCall = state.kind === "promised" || inputsOf(state).some((input) => input.awaitsCall);
  }

  /** Whether it may be promised, or have a promised value among its ancestors. */
  get awaitsCall(): boolean {
    return this.cameOfCall && this.state.kind !== "resident";
  }

  /** The type that a plan must expect of its buffer, which may be quantized. */
  get storedType(): TensorType {
    if (this.state.kind === "resident") return this.state.buffer.type;
    const { type, format } = this;
    return format ? { dtype: type.dtype, shape: type.shape, format } : type;
  }

  retain(): this {
    if (this.references++ > 0) return this;
    const newlyHeld: Value[] = [this];
    for (const value of newlyHeld)
      for (const input of holdingsOf(value.state, 1)) if (input.references++ === 0) newlyHeld.push(input);
    return this;
  }

  release(): void {
    if (--this.references !== 0) return;
    const dropped: Value[] = [this];
    for (const value of dropped)
      for (const input of value.leave(RELEASED)) if (--input.references === 0) dropped.push(input);
  }

  /** Changes how a value that is held is held. */
  become(state: State): void {
    for (const input of allInputsOf(state)) input.retain();
    for (const input of this.leave(state)) input.release();
  }

  /** Forgets the bytes or the buffer, which something else has taken over. */
  disown(): void {
    this.state = RELEASED;
  }

  /** Frees what the present state owns, and gives the values that it held. */
  private leave(next: State): readonly Value[] {
    const { state } = this;
    this.state = next;
    if (state.kind === "host") releaseHost(state.bytes);
    if (state.kind === "resident") this.session.free(state.buffer);
    return holdingsOf(state, -1);
  }
}

export function inputsOf(state: State): readonly Value[] {
  return state.kind === "pending" ? state.inputs : NONE;
}

/** With those that only the reference reads. */
export function allInputsOf(state: State): readonly Value[] {
  if (state.kind !== "pending" || !state.referenceInputs) return inputsOf(state);
  return [...state.inputs, ...state.referenceInputs];
}

/** The values that a state takes hold of (+1) or lets go of (-1). A call's results hold its inputs between them. */
function holdingsOf(state: State, change: 1 | -1): readonly Value[] {
  if (state.kind !== "promised") return allInputsOf(state);
  state.call.wanted += change;
  return state.call.wanted === (change === 1 ? 1 : 0) ? state.call.inputs : NONE;
}

/** Keeps values alive while asynchronous work uses them. */
export async function holding<T>(values: readonly Value[], work: () => Promise<T>): Promise<T> {
  for (const value of values) value.retain();
  try {
    return await work();
  } finally {
    for (const value of values) value.release();
  }
}
