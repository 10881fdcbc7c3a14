// Writing in place while something still needs the old value. Only the part that is overwritten is saved, and the old
// value is from then on defined as the new one with that part put back. So appending to a cache copies no old rows,
// even if a tensor that once read it is never disposed.
import { makeNode, type Node, type NodeOf } from "../ir/node.js";
import type { Operation } from "../ir/ops/index.js";
import { writtenShape } from "../ir/ops/movement.js";
import { sizeOf } from "../ir/shape.js";

export interface Undo {
  readonly input: number;
  /** The output that takes over the input's buffer. */
  readonly successor: number;
  /** For each part that is overwritten, the update that puts it back, and the extra outputs that are its operands. */
  readonly parts: readonly { readonly update: Operation; readonly operands: readonly number[] }[];
}

/** Finds the outputs that change a small part of an input that is kept, and adds outputs that save it. */
export function planUndos(
  graphOutputs: readonly Node[],
  isKept: (input: number) => boolean,
): { outputs: readonly Node[]; undos: Undo[] } {
  const outputs = [...graphOutputs];
  const undos = new Map<number, Undo>();
  for (const [successor, output] of graphOutputs.entries()) {
    const updates: NodeOf<"update">[] = [];
    let base = output;
    for (; base.op === "update"; base = base.inputs[0]) updates.push(base);
    if (updates.length === 0 || base.op !== "input" || !isKept(base.index) || undos.has(base.index)) continue;
    const written = updates.reduce((total, update) => total + sizeOf(writtenShape(update)), 0);
    if (2 * written > sizeOf(base.shape)) continue;

    const parts = updates.map((update) => ({
      update: { op: "update", view: update.view, axis: update.axis } as const,
      operands: operandsToUndo(update, base).map((node) => outputs.push(node) - 1),
    }));
    undos.set(base.index, { input: base.index, successor, parts });
  }
  return { outputs: undos.size > 0 ? outputs : graphOutputs, undos: [...undos.values()] };
}

/** What an update overwrites of `base`, and its indices if it has any. */
function operandsToUndo(update: NodeOf<"update">, base: Node): Node[] {
  const { view, axis, dtype } = update;
  const window = makeNode({ op: "view", view }, { dtype, shape: view.shape }, [base]);
  if (axis === undefined) return [window];
  const indices = update.inputs[2];
  return [
    makeNode({ op: "gather", axis }, { dtype, shape: writtenShape(update) }, [window, indices]),
    indices,
  ];
}
