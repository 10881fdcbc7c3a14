// tenstile as a backend of onnxruntime-common.

import { TenstileError } from "../support/errors.js";
import { InferenceSession, type SessionOptions } from "./session.js";

/** What onnxruntime-common's `registerBackend` takes. */
export interface Backend {
  /** Does nothing, since a device opens when it is first used. */
  init(): Promise<void>;
  // biome-ignore-start lint/suspicious/noExplicitAny: the type is onnxruntime-common's, on which we do not depend.
  /** Loads a model for onnxruntime-common's `InferenceSession.create`. */
  createInferenceSessionHandler(model: string | Uint8Array, options?: object): Promise<any>;
  // biome-ignore-end lint/suspicious/noExplicitAny: see above.
}

/** A backend for `registerBackend` of onnxruntime-common. Each of its sessions has these options. */
export function createBackend(own: SessionOptions = {}): Backend {
  return {
    async init() {},
    async createInferenceSessionHandler(model, given = {}) {
      // They have chosen this backend, and have no more to say.
      const { executionProviders: _, ...options } = given as SessionOptions;
      const session = await InferenceSession.create(model, { ...options, ...own });
      const { inputNames, outputNames, inputMetadata, outputMetadata } = session;
      const profile = (): never => {
        throw new TenstileError("UNSUPPORTED", "tenstile has no profiler. See: tenstile inspect");
      };
      return {
        ...{ inputNames, outputNames, inputMetadata, outputMetadata },
        run: (...[feeds, fetches, runOptions]: [never, never, object]) =>
          session.run(feeds, fetches, runOptions),
        dispose: () => session.release(),
        startProfiling: profile,
        endProfiling: profile,
      };
    },
  };
}
