import { STORAGE_FORMAT_NAMES, type StorageFormat } from "../ir/storage-formats.js";

/** What a model's weight matrices can be kept as: f32, bf16, or a storage format that `quantize` takes. */
export type WeightDType = "f32" | "bf16" | StorageFormat;

export const WEIGHT_DTYPES: readonly WeightDType[] = ["f32", "bf16", ...STORAGE_FORMAT_NAMES];

/** What a model's products can be asked to take. None needs a card's true f32. */
export const MODEL_PRECISIONS = ["high", "medium", "low"] as const;
export type ModelPrecision = (typeof MODEL_PRECISIONS)[number];
