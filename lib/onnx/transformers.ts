// Importing this has transformers.js run its models through tenstile, on the default device.
//
// transformers.js also takes a runtime from `globalThis[Symbol.for("onnxruntime")]`, but then refuses its own default
// device, and must be imported later. So this goes through the onnxruntime-common that it loads anyway.

import { createRequire } from "node:module";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf, TenstileError } from "../support/errors.js";
import { type Backend, createBackend } from "./index.js";

interface Common {
  registerBackend(name: string, backend: Backend, priority: number): void;
  readonly InferenceSession: { create(model: unknown, options?: object): Promise<unknown> };
}

const NAME = "tenstile";
/** A backend of negative priority is used only by name. */
const BY_NAME = -1;

function findCommon(): Common {
  const paths = [dirname(process.argv[1] ?? "."), process.cwd(), dirname(fileURLToPath(import.meta.url))];
  try {
    const transformers = createRequire(import.meta.url).resolve("@huggingface/transformers", { paths });
    return createRequire(createRequire(transformers).resolve("onnxruntime-node"))("onnxruntime-common");
  } catch (cause) {
    const message = `tenstile/transformers needs @huggingface/transformers to be installed: ${messageOf(cause)}`;
    throw new TenstileError("NOT_INSTALLED", message, { cause });
  }
}

const { registerBackend, InferenceSession } = findCommon();
const create = InferenceSession.create.bind(InferenceSession);
registerBackend(NAME, createBackend(), BY_NAME);
InferenceSession.create = (model, options) => create(model, { ...options, executionProviders: [NAME] });
