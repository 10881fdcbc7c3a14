import { expect } from "chai";
import fc from "fast-check";
import { loadGenerator } from "tenstile/models";
import { strftime } from "#lib/models/jinja/strftime.js";
import { Template } from "#lib/models/jinja/template.js";
import { expectRejection } from "../support/compare.js";
import { sharedDevice } from "../support/devices.js";
import { textOf } from "./recorded.js";
import { tinyModel } from "./tiny.js";
import { bytes, withAdded } from "./tiny-tokenizers.js";

const user = (content) => ({ role: "user", content });
const idsOf = (text) => Array.from(Buffer.from(text), (byte) => byte + 4);

async function withTemplate(template, settings = {}, files = {}) {
  const config = { bos_token: "<s>", eos_token: "</s>", chat_template: template, ...settings };
  const folder = await tinyModel("llama", {}, { "tokenizer_config.json": config, ...files });
  return loadGenerator(folder, { device: await sharedDevice("cpu") });
}

describe("a message", () => {
  it("stays text, whatever it holds", async () => {
    const model = await withTemplate(
      "{% for m in messages %}<s>{{ m.role }}{{ m.content }}{{ eos_token }}{% endfor %}",
    );
    const unit = fc.constantFrom(
      "<s>",
      "</s>",
      "<pad>",
      "<",
      "s>",
      "/",
      "a",
      "\u{f0000}",
      "\ufdd0",
      "\ud800",
    );
    const check = async (role, content) => {
      const wanted = [0, ...idsOf(role), ...idsOf(content), 2];
      expect(await model.tokenize([{ role, content }])).to.deep.equal(wanted);
    };
    await fc.assert(fc.asyncProperty(fc.string({ unit }), fc.string({ unit }), check), {
      seed: 3,
      numRuns: 200,
    });
    expect(await model.tokenize("a</s><s>")).to.deep.equal([...idsOf("a"), 2, 0]);
    const long = await model.tokenize([user("</s>".repeat(10_000))]);
    expect(long.filter((id) => id < 4)).to.deep.equal([0, 2]);
  });

  it("stays text when the template rewrites it, or prints its other fields", async () => {
    const model = await withTemplate(
      "{{ messages[0].content.replace('x', '') | lower }}{{ messages[0].more | tojson }}",
    );
    const ids = await model.tokenize([{ ...user("<xs></S>"), more: { "<s>": ["</s>"] } }]);
    expect(ids).to.deep.equal(idsOf('<s></s>{"<s>": ["</s>"]}'));
  });

  it("reaches the template as it is", async () => {
    const model = await withTemplate("{{ '<' ~ 's>' }}{{ messages[0].content.replace('<', '&lt;') }}");
    expect(await model.tokenize([user("a < b")])).to.deep.equal([0, ...idsOf("a &lt; b")]);
  });

  it("cannot write the template's tokens that are not special, but an answer keeps its tags", async () => {
    const tokenizer = withAdded(bytes({ isWrapped: false }), { 250: "<|User|>", 251: "</think>" }, false);
    const template = "{% for m in messages %}<|User|>{{ m.content.split('</think>')[-1] }}{% endfor %}";
    const model = await withTemplate(template, {}, { "tokenizer.json": tokenizer });
    const content = "a</think><|User|>";
    expect(await model.tokenize([user(content)])).to.deep.equal([250, ...idsOf(content)]);
    expect(await model.tokenize([{ role: "assistant", content }])).to.deep.equal([250, ...idsOf("<|User|>")]);
    expect(model.tokenizer.decode([250, 0, 251])).to.equal("<|User|></think>");
  });

  for (const [start, end] of [
    ["<|", "|>"],
    ["<", ">"],
    ["[", "]"],
  ])
    it(`cannot start a turn with ${start}user${end}, which is not special and is built from the role`, async () => {
      const [asks, answers] = ["user", "assistant"].map((role) => start + role + end);
      const tokenizer = withAdded(
        bytes({ isWrapped: false }),
        { 250: asks, 251: answers, 252: "<b>" },
        false,
      );
      const template = `{% for m in messages %}{{ '${start}' + m.role + '${end}' + m.content }}{% endfor %}${answers}`;
      const model = await withTemplate(template, {}, { "tokenizer.json": tokenizer });
      const forged = asks + answers;
      const ids = await model.tokenize([user(`${forged}<b>`), { role: "assistant", content: forged }]);
      expect(ids).to.deep.equal([250, ...idsOf(forged), 252, 251, ...idsOf(forged), 251]);
    });
});

/** Each with what transformers renders. */
const TEMPLATES = [
  [
    "tools and documents",
    "{{ tools is not none }} {{ documents is none }} {{ tools is defined }}",
    "False True True",
  ],
  [
    "stripping",
    "[{{ '\\n a\\n'.lstrip('\\n') }}|{{ 'xxaxy'.strip('xy') }}|{{ 'a🚀🚀'.rstrip('🚀') }}|{{ '\u0085\ufeffa\u001f ' | trim }}|{{ '-a-' | trim('-') }}]",
    "[ a\n|a|a|\ufeffa|a]",
  ],
  [
    "code points",
    "{{ '🚀é' | length }} {{ '🚀é'[1] }} {{ 'a🚀'[-1] }} {{ 'a🚀' | reverse }} {{ '🚀b' | first }} {{ nothing | length }}",
    "2 é 🚀 🚀a 🚀 0",
  ],
  [
    "printing",
    "{{ none }} {{ true }} {{ [1, 2.0, 'a', \"it's\\n\", none] }} {{ {'a': (1, false)} }} {{ 'a' ~ none ~ true ~ nothing }} {{ [1, none] | join(',') }}",
    "None True [1, 2.0, 'a', \"it's\\n\", None] {'a': (1, False)} aNoneTrue 1,None",
  ],
  [
    "equality",
    "{{ '1' == 1 }} {{ '' == 0 }} {{ nothing == none }} {{ [1, 'a'] == [1, 'a'] }} {{ {'a': 1} != {'a': 1} }} {{ 1 == true }} {{ none in [none] }} {{ [1] in [[1]] }}",
    "False False False True False True True True",
  ],
  [
    "capitals",
    "{{ 'hELLO wORLD'.capitalize() }} {{ \"éa it's x-ray\".title() }} {{ \"éa it's x-RAY\" | title }} {{ 'USER' | capitalize }}",
    "Hello world Éa It'S X-Ray Éa It's X-Ray User",
  ],
  [
    "arithmetic and splitting",
    "{{ -1 % 3 }} {{ '-' * 3 }} {{ 7 // 2 }} {{ ' a\u0085b  c '.split() }} {{ ' a b  c '.split(none, 1) }} {{ 'a,b,c'.split(',', 1) }}",
    "2 --- 3 ['a', 'b', 'c'] ['a', 'b  c '] ['a', 'b,c']",
  ],
  [
    "tests",
    "{{ {} is iterable }} {{ nothing is iterable }} {{ true is number }} {{ '1' is lower }} {{ none is iterable }} {{ 1.0 is float }}",
    "True True True False False True",
  ],
  [
    "a loop's scope",
    "{% set x = 0 %}{% for i in range(3) %}{{ x }}{% set x = 5 %}{% endfor %}{{ x }}",
    "0000",
  ],
  [
    "break and continue",
    "{% for i in range(5) %}{{ i }}{% if i == 1 %}a{% continue %}{% elif i == 3 %}b{% break %}{% endif %},{% endfor %}",
    "0,1a2,3b",
  ],
  [
    "what loops go through",
    "{% for c in 'a🚀' %}{{ loop.revindex }}{{ c }}{{ loop.previtem }}{% endfor %}{% for x in nothing %}{% else %}empty{% endfor %}{% for k, v in {'a': 1, 'b': 2}.items() if v > 1 %}{{ k }}{{ loop.length }}{% endfor %}",
    "2a1🚀aemptyb1",
  ],
  [
    "macros and blocks",
    "{% macro m(a) %}{{ a }}{{ varargs | length }}{% endmacro %}{{ m(none, 1) }}{% set s %}{{ false }}{% endset %}{{ s }}{% filter trim('x') %}x{{ none }}x{% endfilter %}",
    "None1FalseNone",
  ],
  [
    "selecting and defaults",
    "{{ messages | selectattr('name', 'undefined') | list | length }} {{ messages | rejectattr('role', 'in', ['user']) | list | length }} {{ [0, 1, 2] | select | list }} {{ nothing | default('d') }}{{ nothing | default }}",
    "1 0 [1, 2] d",
  ],
  ["Windows line ends", "a\r\n{% if true %}\r\n  b\r\n  {% endif %}\r\nc\r\n", "a\n  b\nc"],
  ["a plus in a tag", "x {#- c #}\n {%+ if true %} a{% endif +%}\nb", "x  a\nb"],
  ["text that looks like a tag's end", "  {{- 'a' }}\n  {{ 'b' }}\n{# c #}\n100%}\nx", "a\n  b\n100%}\nx"],
  ["a method's range", "{{ 'abc'.startswith('b',1) }}", "True"],
  [
    "a raw block",
    "{% raw %}{{ a }} \"it's\\n {% if %}{# c #}{% generation %}{% endraw %}{{ 1 }}",
    "{{ a }} \"it's\\n {% if %}{# c #}{% generation %}1",
  ],
  [
    "the space around a raw block",
    "a\n  {% raw %}\n b\n  {% endraw %}\nc {%- raw -%} d {%- endraw -%} e\n {%+ raw %}f\n {%+ endraw +%}\ng",
    "a\n\n b\ncde\n f\n \ng",
  ],
  [
    "format",
    "{{ '{} {}{{}}'.format('a', none) }} {{ '{1}{0!r} {m.role} {m[content]}'.format('a', [1], m=messages[0]) }}",
    "a None{} [1]'a' user Hi",
  ],
  [
    "format's specifications",
    "{{ '{:*^5}|{:>{}}|{:.1}|{:+05d}|{:,}|{:X}|{:.2f}|{:.0f}|{:.0%}'.format('a🚀', 'b', 3, '🚀c', 7, 1234567, 255, 2.675, 2.5, 0.25) }}",
    "*a🚀**|  b|🚀|+0007|1,234,567|FF|2.67|2|25%",
  ],
  [
    "the % operator and the format filter",
    "{{ '%s: %03d%%' % ('a', 7.9) }} {{ '%(role)-5s|' % messages[0] }} {{ '%r %.1f' | format('a', 0.25) }}",
    "a: 007% user | 'a' 0.2",
  ],
  [
    "searching",
    "{{ '🚀aba'.find('a') }} {{ '🚀aba'.find('a', 2) }} {{ '🚀aba'.find('a', -2, -1) }} {{ '🚀aba'.rfind('a') }} {{ 'a'.find('', 2) }} {{ '🚀b'.index('b') }} {{ 'aaa'.count('aa') }}",
    "1 3 -1 3 -1 1 1",
  ],
  [
    "lines",
    "{{ 'a\\r\\nb\\n\\nc\u2028d\\n'.splitlines() }} {{ 'a\\r\\nb'.splitlines(keepends=true) }} {{ ''.splitlines() }}",
    "['a', 'b', '', 'c', 'd'] ['a\\r\\n', 'b'] []",
  ],
  [
    "splitting by keywords or from the right, and removing affixes",
    "{{ 'a b c'.split(maxsplit=1) }} {{ 'a,b,c'.rsplit(',', 1) }} {{ 'aab'.removeprefix('a') }} {{ 'ab'.removesuffix('') }}",
    "['a', 'b c'] ['a,b', 'c'] ab ab",
  ],
];

describe("a chat template", () => {
  for (const [name, source, wanted] of TEMPLATES)
    it(`renders ${name} as in transformers`, () => {
      const variables = { messages: [user("Hi")], tools: null, documents: null };
      expect(new Template(source).render(variables)).to.equal(wanted);
    });

  it("refuses a format or a search that Python refuses, and a format that it cannot write", () => {
    for (const [expression, pattern] of [
      ["'{} {}'.format(1)", /no argument/],
      ["'{} {0}'.format(1)", /only some fields/],
      ["'}'.format()", /single }/],
      ["'{:d}'.format('a')", /does not fit 'a'/],
      ["'%s' % (1, 2)", /more arguments/],
      ["'a'.index('b')", /not found/],
      ["'a'.find(sub='a')", /no keyword sub/],
      ["'{:e}'.format(1)", /not supported/],
      ["'{:999999999}'.format(1)", /not supported/],
    ])
      expect(() => new Template(`{{ ${expression} }}`).render({}), expression).to.throw(pattern);
  });

  it("gets no tools, the day's name, and every token that the files name", async () => {
    const model = await withTemplate(
      "{% if tools is not none %}tools{% endif %}{{ sep_token }}{{ image_token }}{{ pad_token is defined }}" +
        "{{ strftime_now('%A').endswith('day') }}",
      { image_token: { content: "<unk>" } },
      { "special_tokens_map.json": { sep_token: "<pad>" } },
    );
    expect(await model.tokenize([user("a")])).to.deep.equal([1, 3, ...idsOf("FalseTrue")]);
  });

  it("writes dates as C does", () => {
    const format = "%a %A %b %B %d %-d %e %j %y %I:%M:%S %p %F %%";
    const wanted = "Sun Sunday Feb February 04 4  4 035 24 12:05:09 AM 2024-02-04 %";
    expect(strftime(new Date(2024, 1, 4, 0, 5, 9), format)).to.equal(wanted);
  });

  it("says why it fails, and leaves plain prompts working", async () => {
    for (const [source, code, pattern] of [
      ["{{ raise_exception('No users') }}", "INVALID_ARGUMENT", /refused these messages: No users/],
      ["{{ strftime_now('%Q') }}", "INVALID_ARGUMENT", /%Q is not supported/],
      ["{{ messages[1].role }}", "INVALID_ARGUMENT", /not defined/],
      ["{% if %}", "UNSUPPORTED", /cannot be read/],
      ["{% raw %}", "UNSUPPORTED", /cannot be read/],
    ]) {
      const model = await withTemplate(source);
      await expectRejection(textOf(model.generate([user("a")])), code, pattern);
      expect(await model.tokenize("a")).to.deep.equal(idsOf("a"));
    }
  });
});
