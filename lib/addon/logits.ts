// See native/cpu/logits.h.
import { callAddon } from "./addon.js";

interface LogitsAddon {
  largestLogit(logits: Float32Array): number;
  weighLogits(logits: Float32Array, largest: number, temperature: number, weights: Float32Array): void;
}

export const largestLogit: LogitsAddon["largestLogit"] = (logits) =>
  callAddon((part: LogitsAddon) => part.largestLogit(logits));

export const weighLogits: LogitsAddon["weighLogits"] = (...args) =>
  callAddon((part: LogitsAddon) => part.weighLogits(...args));
