// Everything that is timed. To add a table, add a section.
import { CONVOLUTION_ROWS } from "./convolution.js";
import { MEMORY_ROWS } from "./memory.js";
import { DECODING_ROWS, EMBEDDING_ROWS, MODEL_SCALING_ROW } from "./models.js";
import { ORDERING_ROWS } from "./ordering.js";
import { AWKWARD_ROWS, COPY_ROWS, SCALING_ROWS, TENSOR_ROWS } from "./tensors.js";

/**
 * @typedef {object} Section
 * @property {string} title
 * @property {import("../measure.js").Row[] | import("./memory.js").ModelRow[]} rows
 * @property {string} [rival] The contender whose time is divided by tenstile's. Without one, each row runs at
 *   two sizes instead, or is weighed.
 */

/** @type {Section[]} */
export const SECTIONS = [
  { title: "Tensor ops", rows: TENSOR_ROWS, rival: "onnxruntime-node" },
  { title: "Awkward shapes", rows: AWKWARD_ROWS, rival: "onnxruntime-node" },
  { title: "Sorting and running totals", rows: ORDERING_ROWS, rival: "onnxruntime-node" },
  { title: "Convolution", rows: CONVOLUTION_ROWS, rival: "onnxruntime-node" },
  { title: "Beside a plain copy", rows: COPY_ROWS, rival: "copy" },
  { title: "Embedding", rows: EMBEDDING_ROWS, rival: "transformers.js" },
  { title: "Decoding", rows: DECODING_ROWS, rival: "reading the weights" },
  { title: "A model in memory", rows: MEMORY_ROWS },
  { title: "At ten times the size", rows: [...SCALING_ROWS, MODEL_SCALING_ROW] },
];

export const ROWS = SECTIONS.flatMap(({ rows }) => rows);
