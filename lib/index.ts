import "./tensor/methods.js";

export type { Stats } from "./backends/backend.js";
export { type ErrorCode, TenstileError } from "./errors.js";
export { loadSafetensors, saveSafetensors } from "./formats/safetensors.js";
export type { Complex, DType } from "./graph/dtype.js";
export type { Shape } from "./graph/shape.js";
export { type Device, openDevice, setDefaultDevice } from "./runtime/device.js";
export type { Explanation } from "./runtime/explain.js";
export { type DeviceOptions, listDevices } from "./runtime/open.js";
export { arange, fromBytes, full, ones, tensor, zeros } from "./tensor/create.js";
export { complex } from "./tensor/elementwise.js";
export * from "./tensor/functions.js";
export { explain } from "./tensor/inspect.js";
export { jit } from "./tensor/jit.js";
export { concat } from "./tensor/movement.js";
export { scope } from "./tensor/scope.js";
export { Tensor } from "./tensor/tensor.js";
