import "../index.js";
import { limitArguments } from "../support/arguments.js";
import * as backend from "./backend.js";

export type { Backend } from "./backend.js";
export type { TypeName } from "./file/data-types.js";
export type { ExternalData, ModelSource } from "./file/source.js";
export { type Fetches, InferenceSession, type SessionOptions, type ValueMetadata } from "./session.js";
export { Tensor, type TensorLike } from "./tensor.js";

export const createBackend = limitArguments("createBackend", backend.createBackend, 1);
