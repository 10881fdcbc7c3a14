// Writing in place while something still needs the old value. Only the part that is overwritten is saved, and the old
// value is from then on defined as the new one with that part put back. So appending to a cache copies no old rows,
// even if a tensor that once read it is never disposed.
import { makeNode, type Node } from "../graph/node.js";
import { sizeOf } from "../graph/shape.js";
import type { View } from "../graph/view.js";

export interface Undo {
  readonly input: number;
  /** The output that takes over the input's buffer. */
  readonly successor: number;
  /** Each part that is overwritten, and the extra output that saves it. */
  readonly parts: readonly { readonly view: View; readonly output: number }[];
}

/** Finds the outputs that change a small part of an input that is kept, and adds outputs that save it. */
export function planUndos(
  graphOutputs: readonly Node[],
  isKept: (input: number) => boolean,
): { outputs: readonly Node[]; undos: Undo[] } {
  const outputs = [...graphOutputs];
  const undos = new Map<number, Undo>();
  for (const [successor, output] of graphOutputs.entries()) {
    const views: View[] = [];
    let base = output;
    for (; base.op === "update" && base.axis === undefined; base = base.inputs[0]) views.push(base.view);
    if (views.length === 0 || base.op !== "input" || !isKept(base.index) || undos.has(base.index)) continue;
    if (2 * views.reduce((total, { shape }) => total + sizeOf(shape), 0) > sizeOf(base.shape)) continue;

    const save = (view: View): Node =>
      makeNode({ op: "view", view }, { dtype: base.dtype, shape: view.shape }, [base]);
    const parts = views.map((view) => ({ view, output: outputs.push(save(view)) - 1 }));
    undos.set(base.index, { input: base.index, successor, parts });
  }
  return { outputs: undos.size > 0 ? outputs : graphOutputs, undos: [...undos.values()] };
}
