// text-embeddings-inference's /tokenize and /decode.

import { Type } from "@sinclair/typebox";
import { A_FLAG, A_TEXT, fields, IDS, JSON_TYPE, listOf, post } from "./route.js";

export const tokenize = post(
  "/tokenize",
  fields(
    {
      inputs: Type.Union([Type.String(), Type.Array(Type.String(), { minItems: 1 })], {
        description: "a string, or a list of at least one",
      }),
    },
    { model: A_TEXT, add_special_tokens: A_FLAG, prompt_name: A_TEXT },
  ),
  async ({ body, dispatcher, reply, signal }) => {
    const { folder } = dispatcher.model("tokenize", body.model);
    const request = {
      folder,
      texts: [body.inputs].flat(),
      promptName: body.prompt_name,
      addsSpecial: body.add_special_tokens ?? true,
    };
    const json = await dispatcher.withinLimits(request.texts.length, "inputs", (budget) =>
      dispatcher.tokenizer.call("describeTokens", { ...request, budget }, { signal }),
    );
    reply.type(JSON_TYPE);
    return json;
  },
);

export const decode = post(
  "/decode",
  fields(
    {
      ids: Type.Union([IDS, Type.Array(IDS, { minItems: 1 })], {
        description: "a list of token ids, or a list of such lists",
      }),
    },
    { model: A_TEXT, skip_special_tokens: A_FLAG },
  ),
  async ({ body, dispatcher, reply }) => {
    const { folder } = dispatcher.model("tokenize", body.model);
    const sequences = listOf(body.ids) as Uint32Array[];
    const tokens = sequences.reduce((sum, { length }) => sum + length, 0);
    const request = { folder, sequences, keepsSpecial: body.skip_special_tokens === false };
    const json = await dispatcher.withinLimits(sequences.length, "ids", async (budget) =>
      tokens > budget ? undefined : dispatcher.tokenizer.call("decode", request),
    );
    reply.type(JSON_TYPE);
    return json;
  },
);
