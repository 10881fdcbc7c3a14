import { STORAGE_FORMAT_NAMES, type StorageFormat } from "../ir/storage-formats.js";

/** What a model's weight matrices can be kept as: f32, bf16, or a storage format that `quantize` takes. */
export type WeightDType = "f32" | "bf16" | StorageFormat;

export const WEIGHT_DTYPES: readonly WeightDType[] = ["f32", "bf16", ...STORAGE_FORMAT_NAMES];
