import { loadReranker } from "../models/index.js";
import { type ModelFlags, print, withModel } from "./model.js";
import { forEachBatch, openSource, type TextFlags } from "./texts.js";

/** `tenstile rerank`: a row for each text, best first, with the number of its line and its raw score. */
export async function rerank(
  query: string,
  texts: readonly string[],
  flags: ModelFlags & TextFlags,
): Promise<void> {
  const source = openSource(texts, flags);
  const scored: { line: number; score: number; text: string; truncated: boolean }[] = [];
  await withModel(loadReranker, flags, (model) =>
    forEachBatch(
      source,
      { tokenize: (lines) => model.inputsOf(query, lines), showsProgress: true },
      async (rows) => {
        const scores = await model.encode(rows.map(({ tokens }) => tokens));
        for (const [index, { number, text, truncated }] of rows.entries())
          scored.push({ line: number, score: scores[index][0], text, truncated });
      },
    ),
  );
  for (const row of scored.sort((first, second) => second.score - first.score))
    await print(
      `${flags.json ? JSON.stringify(row) : [row.line, row.score.toFixed(4), row.text].join("\t")}\n`,
    );
}
