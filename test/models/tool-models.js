// Tiny models whose templates write tool calls in the three common forms, or not at all.
import { Sampler } from "#lib/engine/sampling.js";
import { TINY_MODELS, tinyModel } from "./tiny.js";
import { bytes, withAdded } from "./tiny-tokenizers.js";

const template = (calls) =>
  "{% if tools %}{{ tools | tojson }}{% endif %}{% for m in messages %}{{ bos_token }}{{ m.role }}: {{ m.content }}" +
  `{% if m.tool_calls %}${calls}{% endif %}{{ eos_token }}{% endfor %}{% if add_generation_prompt %}{{ bos_token }}assistant: {% endif %}`;
const call = (key, rest = "") =>
  `{"name": "{{ c.function.name }}", "${key}": {{ c.function.arguments | tojson }}${rest}}`;
const each = (body, between) =>
  `{% for c in m.tool_calls %}${body}{{ "" if loop.last else "${between}" }}{% endfor %}`;

export const TOOL_TEMPLATES = {
  tagged: template(each(`<call>\n${call("arguments")}\n</call>`, "\\n")),
  listed: template(`[CALLS][${each(call("arguments", ', "id": "{{ c.id }}"'), ", ")}]`),
  bare: template(
    `{% if m.tool_calls | length > 1 %}{{ raise_exception("One at a time") }}{% endif %}${each(` ${call("parameters")}`, "")}`,
  ),
  none: TINY_MODELS.llama["tokenizer_config.json"].chat_template,
};

const SPECIAL = { 0: "<s>", 2: "</s>", 259: "[CALLS]" };

export function toolModel(chat_template) {
  const files = {
    "tokenizer_config.json": { bos_token: "<s>", eos_token: "</s>", chat_template },
    "tokenizer.json": withAdded(bytes({ isWrapped: false }), { 259: SPECIAL[259] }),
  };
  return tinyModel("llama", { max_position_embeddings: 4096 }, files);
}

/** Makes a model want to write this text, and then to end. It gives the prompts that follow, with control tokens in ⟨⟩. */
export function scripted({ engine }, text) {
  const wanted = [...Buffer.from(text.replace(SPECIAL[259], "\0"))].map((byte) =>
    byte === 0 ? 259 : byte + 4,
  );
  const prompts = [];
  engine.scheduler.add = (sequence) => {
    const start = sequence.tokens.length;
    prompts.push(
      sequence.tokens
        .map((id) => (id in SPECIAL ? `⟨${SPECIAL[id]}⟩` : String.fromCharCode(id - 4)))
        .join(""),
    );
    sequence.sampler.choose = function (logits, tokens, ...rest) {
      logits[2] += 100;
      logits[wanted[tokens.length - start] ?? 2] += 200;
      return Sampler.prototype.choose.call(this, logits, tokens, ...rest);
    };
    engine.scheduler.sequences.add(sequence);
  };
  return prompts;
}
