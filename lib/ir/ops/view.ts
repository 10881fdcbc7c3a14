import { pick } from "../reference/arrays.js";
import { sameShape } from "../shape.js";
import { formatView, liesInside, positionsOf, type View } from "../view.js";
import type { OpDefinition } from "./definition.js";

/** A window on what was stored of its input. */
export interface Viewing {
  readonly op: "view";
  readonly view: View;
}

export const view = {
  arity: () => 1,
  *rules({ view, dtype, shape, inputs: [base] }) {
    yield [base.dtype === dtype, "the dtype must be the first input's"];
    yield [sameShape(view.shape, shape), "the shape must be the view's"];
    yield [liesInside(view, base.shape), "the view must lie inside its base"];
  },
  attributes: ({ view }) => [formatView(view)],
  reference: ({ view }, [base]) => pick(base, positionsOf(view)),
} satisfies OpDefinition<Viewing>;
