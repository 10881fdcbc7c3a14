import type { DeviceBuffer } from "../backends/backend.js";
import type { TenstileError } from "../errors.js";
import type { Operation } from "../graph/node.js";
import type { TensorType } from "../graph/shape.js";
import { releaseHost } from "../native/memory.js";
import type { Call } from "./call.js";
import type { Session } from "./session.js";

export type State =
  /** Not computed yet. */
  | { readonly kind: "pending"; readonly operation: Operation; readonly inputs: readonly Value[] }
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

/**
 * What a tensor's elements are. That never changes, though the way they are held does. Reference counts free memory
 * early and tell when a buffer may be overwritten; a value whose holders were dropped is left to the garbage collector.
 */
export class Value {
  /** A value takes hold of its inputs only once it is held itself, so one that is made and not used costs nothing. */
  references = 0;
  /** Whether a promised value may be among its ancestors. */
  readonly awaitsCall: boolean;
  /** The value of all its elements, where that is known. */
  uniform?: number;
  /** It is a result of `assign`, and is kept once computed. */
  isAssigned = false;
  /** It has indices or an integer sum that could not be checked beforehand, so computing it may fail half way. */
  mayFail = false;
  /** It is a result of `quantize`. */
  isQuantized = false;

  constructor(
    readonly session: Session,
    readonly type: TensorType,
    public state: State,
  ) {
    this.awaitsCall = state.kind === "promised" || inputsOf(state).some((input) => input.awaitsCall);
  }

  /** The type that a plan must expect of its buffer, which may be bfp8_b. */
  get storedType(): TensorType {
    if (this.state.kind === "resident") return this.state.buffer.type;
    return this.isQuantized ? { ...this.type, isBfp8: true } : this.type;
  }

  retain(): this {
    const held: Value[] = [this];
    for (const value of held) if (value.references++ === 0) held.push(...holdingsOf(value.state, 1));
    return this;
  }

  release(): void {
    const dropped: Value[] = [this];
    for (const value of dropped) if (--value.references === 0) dropped.push(...value.leave(RELEASED));
  }

  /** Changes how a value that is held is held. */
  become(state: State): void {
    for (const input of inputsOf(state)) input.retain();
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
  return state.kind === "pending" ? state.inputs : [];
}

/** The values that a state takes hold of (+1) or lets go of (-1). A call's results hold its inputs between them. */
function holdingsOf(state: State, change: 1 | -1): readonly Value[] {
  if (state.kind !== "promised") return inputsOf(state);
  state.call.wanted += change;
  return state.call.wanted === (change === 1 ? 1 : 0) ? state.call.inputs : [];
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
