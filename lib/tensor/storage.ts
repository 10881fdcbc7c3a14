import type { TensorType } from "../ir/shape.js";
import type { StorageFormat } from "../ir/storage-formats.js";
import type { Session } from "../runtime/session.js";
import { Value } from "../runtime/value.js";

export interface StandIn {
  readonly placeholder: Value;
  readonly storage: Storage;
}

export function standInFor(session: Session, type: TensorType, format?: StorageFormat): StandIn {
  const placeholder = new Value(session, type, { kind: "placeholder" }).retain();
  placeholder.format = format;
  const storage = new Storage(placeholder);
  // The trace's own hold, so that the function may dispose of its tensors.
  storage.addTensor();
  return { placeholder, storage };
}

/** While `jit` traces: the storages that were there before, each with what the function sees in its place. */
export type Trace = Map<Storage, StandIn>;

let activeTrace: Trace | undefined;

export function isTracing(): boolean {
  return activeTrace !== undefined;
}

export function tracing<T>(trace: Trace, work: () => T): T {
  const outer = activeTrace;
  activeTrace = trace;
  try {
    return work();
  } finally {
    activeTrace = outer;
  }
}

/** The memory that a tensor and its views share. `assign` gives it a new value. */
export class Storage {
  isReleased = false;
  /** The trace that made it, if one did. */
  private readonly trace = activeTrace;
  private tensors = 0;

  constructor(private value: Value) {
    value.retain();
  }

  read(): Value {
    return this.visible().value;
  }

  /** Unlike `read`, it does not make a trace close over this storage. */
  get format(): StorageFormat | undefined {
    return (activeTrace?.get(this)?.storage ?? this).value.format;
  }

  write(value: Value): void {
    const storage = this.visible();
    const old = storage.value;
    storage.value = value.retain();
    old.release();
  }

  addTensor(): void {
    this.tensors++;
  }

  removeTensor(): void {
    this.isReleased = --this.tensors === 0;
    if (this.isReleased) this.value.release();
  }

  private visible(): Storage {
    if (!activeTrace || activeTrace === this.trace) return this;
    const { session, type, format } = this.value;
    const standIn = activeTrace.get(this) ?? standInFor(session, type, format);
    activeTrace.set(this, standIn);
    return standIn.storage;
  }
}
