// Faults in tokenizer.json that the `tokenizers` library does not report. It panics at them, which would end the process.
import { isWholeCharsmap } from "./charsmap.js";
import { type Definition, partsOf, type Step, stepsOf } from "./definition.js";

type Piece = { readonly SpecialToken?: { readonly id: string }; readonly Sequence?: { readonly id: string } };

/** By a step's type: whether the library can run it. */
const IS_SOUND = new Map<string, (step: Step) => boolean>([
  ["Precompiled", ({ precompiled_charsmap: table }) => isWholeCharsmap(table)],
  ["TemplateProcessing", namesKnownPieces],
  ["Prepend", ({ prepend }) => prepend !== ""],
  ["Replace", ({ pattern }) => !Object.values(pattern ?? {}).includes("")],
  ["FixedLength", ({ length }) => length !== 0],
  ["Strip", ({ stop }) => !stop],
]);

export function checkDefinition({
  normalizer,
  pre_tokenizer,
  post_processor,
  decoder,
  model,
}: Definition): void {
  for (const step of [normalizer, pre_tokenizer, post_processor, decoder].flatMap(stepsOf))
    if (IS_SOUND.get(step.type)?.(step) === false) throw new Error(`its ${step.type} step cannot be run`);

  const prefix = model.continuing_subword_prefix ?? "";
  for (const merge of model.merges ?? []) {
    const [first, second = ""] = partsOf(merge);
    if (!second.startsWith(prefix) || !Object.hasOwn(model.vocab, first + second.slice(prefix.length)))
      throw new Error(`the merge of ${JSON.stringify(merge)} gives no token of its vocabulary`);
  }
}

function namesKnownPieces({ single, pair, special_tokens: specials }: Step): boolean {
  const isKnown =
    (texts: readonly string[]) =>
    ({ SpecialToken, Sequence }: Piece): boolean =>
      SpecialToken ? Object.hasOwn(specials as object, SpecialToken.id) : texts.includes(Sequence?.id ?? "");
  return (single as Piece[]).every(isKnown(["A"])) && (pair as Piece[]).every(isKnown(["A", "B"]));
}
