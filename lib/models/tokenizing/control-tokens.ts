// Control tokens give a sequence its structure: its start and end, the parts of a pair, the turns of a chat.
// The `tokenizers` library knows each only by an alias that nobody can guess, so no text can spell one.
import { type Definition, partsOf } from "./definition.js";
import type { AddedToken, Settings } from "./settings.js";

const STRUCTURAL_ROLES = ["bos_token", "eos_token", "cls_token", "sep_token", "pad_token"];
const NAMES_A_ROLE = /^\W+(system|user|assistant|tool)\W+$/i;
/** A noncharacter, so that no other added token overlaps an alias. */
const ALIAS_MARK = "\ufdd0";

/** A template may list tokens that it never writes, as ModernBERT's does the mask. */
function withoutUnusedTokens(this: Record<string, unknown>, key: string, value: unknown): unknown {
  if (key !== "special_tokens") return value;
  const written = JSON.stringify([this.single, this.pair]);
  return Object.entries(value ?? {}).filter(([name]) => written.includes(JSON.stringify(name)));
}

/** What an encoder's sequences are built with. Others, such as the mask, change no structure. */
export function encoderControls(
  definition: Definition,
  { namedTokens }: Settings,
  paddingId?: number,
): AddedToken[] {
  const layout = JSON.stringify(definition.post_processor ?? null, withoutUnusedTokens);
  const named = STRUCTURAL_ROLES.map((role) => namedTokens[role]);
  return definition.added_tokens.filter(
    ({ id, content, special }) =>
      id === paddingId || named.includes(content) || (special && layout.includes(JSON.stringify(content))),
  );
}

/**
 * Some models do not flag the tokens that start their turns as special. Their template holds the name, or else builds
 * it from a role, as in `'<|' + role + '|>'`.
 */
export function decoderControls(definition: Definition, chatTemplate: string): AddedToken[] {
  const isWritten = (name: string): boolean =>
    /^<[|｜].+[|｜]>$/.test(name) ||
    (/^[<[].+[>\]]$/.test(name) && (chatTemplate.includes(name) || NAMES_A_ROLE.test(name)));
  return definition.added_tokens.filter(({ content, special }) => special || isWritten(content));
}

/** Finds the longest of the names at each place. */
export function patternOf(names: readonly string[]): RegExp {
  const escaped = names
    .toSorted((a, b) => b.length - a.length)
    .map((name) => name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return new RegExp(escaped.join("|") || "(?!)", "g");
}

export class ControlTokens {
  readonly tokens: readonly AddedToken[];
  readonly #aliases: ReadonlyMap<string, string>;
  readonly #pattern: RegExp;

  constructor(tokens: readonly AddedToken[], secret: string) {
    // Text could not do without a single character, such as a "!" that doubles as padding.
    this.tokens = tokens.filter(({ content }) => [...content].length > 1);
    this.#aliases = new Map(
      this.tokens.map(({ content }, index) => [content, `${ALIAS_MARK}${secret}${index}${ALIAS_MARK}`]),
    );
    this.#pattern = patternOf([...this.#aliases.keys()]);
  }

  aliasOf(name: string): string {
    return this.#aliases.get(name) ?? name;
  }

  findIn(text: string): string[] {
    return text.match(this.#pattern) ?? [];
  }

  /** For text that may hold control tokens: a raw prompt, or what the model's own files write. */
  activate(text: string): string {
    return text.replace(this.#pattern, (name) => this.aliasOf(name));
  }

  /** The vocabulary changes too, since Unigram would find `</s>` there. */
  renameIn(definition: Definition): void {
    const { model } = definition;
    const isControl = (name: string): boolean => this.#aliases.has(name);
    definition.added_tokens = definition.added_tokens.map((token) =>
      isControl(token.content)
        ? { ...token, content: this.aliasOf(token.content), normalized: false, single_word: false }
        : token,
    );
    model.unk_token &&= this.aliasOf(model.unk_token);
    model.merges &&= model.merges.filter((merge) => {
      const parts = partsOf(merge);
      return !parts.some(isControl) && !isControl(parts.join(""));
    });
    if (Array.isArray(model.vocab)) {
      for (const entry of model.vocab) entry[0] = this.aliasOf(entry[0]);
      return;
    }
    for (const [name, alias] of this.#aliases) {
      if (!Object.hasOwn(model.vocab, name)) continue;
      model.vocab[alias] = model.vocab[name];
      delete model.vocab[name];
    }
  }
}
