import { loadEmbedder } from "../models/index.js";
import { finishVector } from "../models/tasks/vectors.js";
import { type ModelFlags, print, withModel } from "./model.js";
import { forEachBatch, openSource, type Row, type TextFlags } from "./texts.js";

/** As many as tell any two f32 values apart. */
const DIGITS = 9;

/** `tenstile embed`: a row for each text, which begins with the number of its line. */
export async function embed(texts: readonly string[], flags: ModelFlags & TextFlags): Promise<void> {
  const source = openSource(texts, flags);
  const format = ({ number: line, text, truncated }: Row, vector: Float32Array): string => {
    const embedding = Array.from(vector, (value) => Number(value.toPrecision(DIGITS)));
    return flags.json
      ? JSON.stringify({ line, text, truncated, embedding })
      : [line, ...embedding].join("\t");
  };
  await withModel(loadEmbedder, flags, (model) =>
    forEachBatch(
      source,
      // Rows on the terminal would break into the bar, and show the progress themselves.
      { tokenize: (lines) => model.opened.inputsOf(lines), showsProgress: !process.stdout.isTTY },
      async (rows) => {
        const outputs = await model.encode(rows.map(({ tokens }) => tokens));
        const vectors = outputs.map((output) => finishVector(output, model.opened, {}));
        await print(rows.map((row, index) => `${format(row, vectors[index])}\n`).join(""));
      },
    ),
  );
}
