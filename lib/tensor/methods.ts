// Makes `x.exp()` mean `exp(x)`, for every op.
import type { UniformOp } from "../ir/ops/elementwise.js";
import { limitArguments } from "../support/arguments.js";
import * as composites from "./composite/index.js";
import * as functions from "./functions.js";
import { concat } from "./movement.js";
import { Tensor } from "./tensor.js";

// Each op of the table has a public name. That of `complex` is in lib/index.ts, as it is no method.
functions satisfies Record<Exclude<UniformOp, "complex">, unknown>;

type Functions = typeof functions & typeof composites;

type Method<Op> = Op extends (x: never, ...rest: infer Rest) => infer Result
  ? (...rest: Rest) => Result
  : never;

type Methods = {
  [Name in keyof Functions]: Method<Functions[Name] extends { method: infer Own } ? Own : Functions[Name]>;
};

declare module "./tensor.js" {
  interface Tensor extends Methods {
    concat(others: Tensor | readonly Tensor[], axis?: number): Tensor;
  }
}

const concatAfter = (x: Tensor, others: Tensor | readonly Tensor[], axis?: number): Tensor =>
  concat([x, others].flat(), axis);

const ops = { ...functions, ...composites, concat: limitArguments("concat", concatAfter, 3) };

for (const [name, op] of Object.entries(ops)) {
  const method = "method" in op ? op.method : op;
  Object.defineProperty(Tensor.prototype, name, {
    configurable: true,
    writable: true,
    value(this: Tensor, ...rest: unknown[]): unknown {
      return Reflect.apply(method, undefined, [this, ...rest]);
    },
  });
}
