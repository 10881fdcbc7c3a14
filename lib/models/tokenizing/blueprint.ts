// From a model's files to all that it takes to set its tokenizer up, on any thread.
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { constants, deflateRawSync } from "node:zlib";
import { Config, parseJson } from "../../hub/config.js";
import { messageOf, TenstileError } from "../../support/errors.js";
import { ControlTokens, decoderControls, encoderControls } from "./control-tokens.js";
import { type Definition, definitionOf, lowerCaseFirst } from "./definition.js";
import { checkDefinition } from "./faults.js";
import type { AddedToken, Settings } from "./settings.js";

/** How a model uses its tokenizer. */
export interface Purpose {
  /** The number of ids that the model has weights for. */
  readonly vocabSize: number;
  /** Every decoder has this, though it may be empty, and no encoder has. */
  readonly chatTemplate?: string;
  /** The names of the tokens that end a decoder's text. */
  readonly endTokens?: readonly string[];
  /** RoBERTa gives this token no position, whatever the tokenizer calls it. */
  readonly paddingId?: number;
  readonly lowersCase?: boolean;
}

export interface Source extends Purpose {
  readonly id: string;
  /** tokenizer.json. */
  readonly json: Uint8Array;
  readonly settings: Settings;
}

/** The model's own tokens, end to end, and by id where each ends. They cross between threads quickly. */
export interface Pieces {
  readonly text: string;
  readonly ends: Uint32Array;
}

export interface Blueprint extends Purpose {
  readonly id: string;
  /** What the `tokenizers` library is given, deflated. It is kept, since a second thread may need it. */
  readonly definition: Uint8Array;
  readonly controls: readonly AddedToken[];
  /** The control tokens' aliases are made of it. */
  readonly secret: string;
  /** By their own names. */
  readonly addedTokens: readonly AddedToken[];
  readonly namedTokens: Settings["namedTokens"];
  readonly pieces: Pieces;
  readonly decoder: Definition["decoder"];
  /** The end of a text that tokenizer.json cuts off. */
  readonly side: "left" | "right";
}

export function blueprintOf({ json, settings: given, ...purpose }: Source): Blueprint {
  const { id, vocabSize, chatTemplate, paddingId, lowersCase } = purpose;
  const file = new Config(fileOf(id), parseJson(fileOf(id), new TextDecoder().decode(json)));
  // It may have come from another thread, which leaves a class behind.
  const settings = { ...given, config: new Config(given.config.where, given.config.values) };
  try {
    const definition = definitionOf(file, settings, vocabSize);
    if (lowersCase) lowerCaseFirst(definition);
    checkDefinition(definition);
    const { added_tokens: addedTokens, decoder } = definition;
    const controls =
      chatTemplate === undefined
        ? encoderControls(definition, settings, paddingId)
        : decoderControls(definition, chatTemplate);
    const [pieces, secret] = [piecesOf(definition), randomUUID()];
    new ControlTokens(controls, secret).renameIn(definition);
    return {
      ...purpose,
      definition: deflateRawSync(JSON.stringify(definition), { level: constants.Z_BEST_SPEED }),
      controls,
      secret,
      addedTokens,
      namedTokens: settings.namedTokens,
      pieces,
      decoder,
      side: file.section("truncation").values.direction === "Left" ? "left" : "right",
    };
  } catch (cause) {
    throw faultIn(id, cause);
  }
}

function piecesOf({ model: { vocab } }: Definition): Pieces {
  const byId = Array.isArray(vocab) ? vocab.map(([piece]) => piece) : [];
  if (!Array.isArray(vocab)) for (const piece of Object.keys(vocab)) byId[vocab[piece]] = piece;
  let end = 0;
  const ends = Uint32Array.from(byId, (piece = "") => {
    end += piece.length;
    return end;
  });
  return { text: byId.join(""), ends };
}

const fileOf = (id: string): string => join(id, "tokenizer.json");

/** Whatever goes wrong in setting a tokenizer up is its file's fault. */
export function faultIn(id: string, cause: unknown): TenstileError {
  if (cause instanceof TenstileError) return cause;
  return new TenstileError("INVALID_FILE", `${fileOf(id)}: ${messageOf(cause)}`, { cause });
}
