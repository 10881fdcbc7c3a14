// What makes a plain function of other ops a public op.

import type { DType } from "../../ir/dtype.js";
import { PRINCIPAL_OPS } from "../../runtime/device.js";
import { limitArguments } from "../../support/arguments.js";
import { TenstileError } from "../../support/errors.js";
import { scope } from "../scope.js";
import { Tensor } from "../tensor.js";
import { converted } from "../values.js";

/** It gives a tensor, or an array or a plain object of them. */
type Op = (...args: never) => object;

interface Traits {
  /** The op whose dtypes it takes, for `device.supports`. Without one it takes all that a device holds. */
  readonly dtypesOf?: string;
  /** It has a rest parameter, and checks each argument itself. */
  readonly isVariadic?: boolean;
}

/**
 * An op that disposes the tensors that it makes on the way, puts its own name in the errors of the ops that it calls,
 * and refuses more arguments than `fn.length`. So write an optional parameter with `?`, and not with a default.
 */
export function composite<F extends Op>(name: string, fn: F, { dtypesOf, isVariadic }: Traits = {}): F {
  PRINCIPAL_OPS.set(name, dtypesOf ?? "where");
  function op(...args: unknown[]): object {
    try {
      return scope(() => Reflect.apply(fn, undefined, args));
    } catch (error) {
      if (!(error instanceof TenstileError)) throw error;
      const message = error.message.replace(/^[a-z]\w*(?=: | is not defined)/, name);
      throw new TenstileError(error.code, message, error.cause ? { cause: error.cause } : undefined);
    }
  }
  return limitArguments(name, op, isVariadic ? Infinity : fn.length) as Op as F;
}

/** For an op whose first argument is no tensor. `method` takes the tensor first, and hands all its arguments to the op. */
export function withMethod<F extends Op, M extends Op>(op: F, method: M): F & { readonly method: M } {
  return Object.assign(op, { method });
}

/** The same elements, which an `assign` to either does not share with `x`. Unlike `cast`, it rounds nothing early. */
export function copyOf(x: Tensor, dtype: DType = x.dtype): Tensor {
  return new Tensor(x.device, converted(x.value("copy"), dtype));
}
