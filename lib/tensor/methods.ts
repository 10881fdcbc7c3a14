// Makes `x.exp()` mean `exp(x)`, for every op.
import { limitArguments } from "../arguments.js";
import * as functions from "./functions.js";
import { concat } from "./movement.js";
import { Tensor } from "./tensor.js";

type Functions = typeof functions;

type Methods = {
  [Name in keyof Functions]: Functions[Name] extends (x: never, ...rest: infer Rest) => Tensor
    ? (...rest: Rest) => Tensor
    : never;
};

declare module "./tensor.js" {
  interface Tensor extends Methods {
    concat(others: Tensor | readonly Tensor[], axis?: number): Tensor;
  }
}

const concatAfter = (x: Tensor, others: Tensor | readonly Tensor[], axis?: number): Tensor =>
  concat([x, others].flat(), axis);

for (const [name, op] of Object.entries({ ...functions, concat: limitArguments("concat", concatAfter, 3) })) {
  Object.defineProperty(Tensor.prototype, name, {
    configurable: true,
    writable: true,
    value(this: Tensor, ...rest: unknown[]): Tensor {
      return Reflect.apply(op, undefined, [this, ...rest]);
    },
  });
}
