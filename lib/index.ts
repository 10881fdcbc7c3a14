import "./tensor/methods.js";
import * as safetensors from "./formats/safetensors.js";
import * as devices from "./runtime/device.js";
import * as opening from "./runtime/open.js";
import { limitArguments } from "./support/arguments.js";
import * as create from "./tensor/create.js";
import * as custom from "./tensor/custom/kernel.js";
import * as elementwise from "./tensor/elementwise.js";
import * as inspect from "./tensor/inspect.js";
import * as tracing from "./tensor/jit.js";
import * as movement from "./tensor/movement.js";
import * as random from "./tensor/random/index.js";
import * as scopes from "./tensor/scope.js";

export type { Stats } from "./backends/backend.js";
export type {
  CircularBufferOptions,
  ComputeCode,
  KernelArgument,
  KernelCode,
  KernelCore,
  KernelLaunch,
  KernelTensor,
} from "./ir/custom-program.js";
export type { Complex, DType } from "./ir/dtype.js";
export type { Shape } from "./ir/shape.js";
export type { Device } from "./runtime/device.js";
export type { Explanation } from "./runtime/explain.js";
export type { DeviceOptions } from "./runtime/open.js";
export { type ErrorCode, TenstileError } from "./support/errors.js";
export * from "./tensor/composite/index.js";
export type { CustomKernelOptions, KernelOutput } from "./tensor/custom/options.js";
export * from "./tensor/functions.js";
export { Tensor } from "./tensor/tensor.js";

export const listDevices = limitArguments("listDevices", opening.listDevices, 0);
export const openDevice = limitArguments("openDevice", devices.openDevice, 2);
export const setDefaultDevice = limitArguments("setDefaultDevice", devices.setDefaultDevice, 1);

export const arange = limitArguments("arange", create.arange, 4);
export const fromBytes = limitArguments("fromBytes", create.fromBytes, 2);
export const full = limitArguments("full", create.full, 3);
export const ones = limitArguments("ones", create.ones, 2);
export const rand = limitArguments("rand", random.rand, 2);
export const randint = limitArguments("randint", random.randint, 4);
export const randn = limitArguments("randn", random.randn, 2);
export const tensor = limitArguments("tensor", create.tensor, 2);
export const zeros = limitArguments("zeros", create.zeros, 2);
export const complex = limitArguments("complex", elementwise.complex, 2);
export const concat = limitArguments("concat", movement.concat, 2);
export const loadSafetensors = limitArguments("loadSafetensors", safetensors.loadSafetensors, 2);
export const saveSafetensors = limitArguments("saveSafetensors", safetensors.saveSafetensors, 2);

export const customKernel = limitArguments("customKernel", custom.customKernel, 1);
export const explain = limitArguments("explain", inspect.explain, 1);
export const jit = limitArguments("jit", tracing.jit, 1);
export const scope = limitArguments("scope", scopes.scope, 1);
