import { expect } from "chai";
import fc from "fast-check";
import { loadGenerator } from "tenstile/models";
import { numbersWithin } from "#lib/models/grammar/numbers.js";
import { expectRejection } from "../support/compare.js";
import { onEachCard, sharedDevice } from "../support/devices.js";
import { textOf } from "./recorded.js";
import { CLOSING, faultsOf, SCHEMAS } from "./schemas.js";
import { endlessModel, tinyModel } from "./tiny.js";

const LONG = { maxTokens: 4000, logitBias: CLOSING };

describe("an answer with a schema", () => {
  let model;
  before(async () => {
    model = await loadGenerator(await tinyModel("llama", { max_position_embeddings: 4096 }), {
      device: await sharedDevice("cpu"),
    });
  });
  after(() => model.close());

  for (const [name, schema] of Object.entries(SCHEMAS)) {
    it(`fits ${name}, 50 times from a random model`, async () => {
      expect(await faultsOf(model, () => "a", schema, 50, LONG)).to.deep.equal([]);
    });
  }

  it("may be any value that the schema allows", async () => {
    const answersTo = async (schema) =>
      new Set(
        await Promise.all(
          Array.from({ length: 120 }, (_, seed) =>
            textOf(model.generate("a", { schema, seed, temperature: 100 })),
          ),
        ),
      );
    expect([...(await answersTo({ type: "integer", minimum: -2, exclusiveMaximum: 2 }))]).to.have.members([
      "-2",
      "-1",
      "0",
      "1",
    ]);
    const optional = { type: "object", properties: { a: { const: 1 }, b: { const: 2 } } };
    expect([...(await answersTo(optional))]).to.have.members([
      "{}",
      '{"a": 1}',
      '{"b": 2}',
      '{"a": 1, "b": 2}',
    ]);
    expect([...(await answersTo({ type: "array", items: { const: 0 }, maxItems: 2 }))]).to.have.members([
      "[]",
      "[0]",
      "[0, 0]",
    ]);
  });

  it("is the same beside other generations as alone, and says when it was cut short", async () => {
    const ask = () =>
      textOf(model.generate("a", { schema: SCHEMAS.person, seed: 4, temperature: 1, ...LONG }));
    const [crowded] = await Promise.all([ask(), textOf(model.generate("b", { maxTokens: 50 }))]);
    expect(crowded).to.equal(await ask());
    const cut = model.generate("a", { schema: SCHEMAS.person, maxTokens: 5 });
    expect([await textOf(cut), cut.finishReason]).to.deep.equal(['{"nam', "length"]);
  });

  it("ends by itself where the model has no end token", async () => {
    const endless = await loadGenerator(await endlessModel(), { device: model.device });
    const answer = endless.generate("a", { schema: { const: [1] } });
    expect([await textOf(answer), answer.finishReason]).to.deep.equal(["[1]", "stop"]);
    await endless.close();
  });

  it("goes on when the grammar's thread is lost, and holds up no other meanwhile", async () => {
    const options = { schema: SCHEMAS.lengths, seed: 2, temperature: 1 };
    const wanted = await textOf(model.generate("a", options));
    const pieces = model.generate("a", options)[Symbol.asyncIterator]();
    let text = "";
    while (text.length < 24) text += (await pieces.next()).value;
    await model.guides.close();
    expect(text + (await textOf({ [Symbol.asyncIterator]: () => pieces }))).to.equal(wanted);

    const stuck = model.engine.generate({
      ...{ prompt: [5], maxTokens: 5, endIds: [], sampling: model.defaults },
      guide: { allowedAfter: () => new Promise(() => {}), close() {} },
      signal: AbortSignal.timeout(1000),
    });
    const waiting = stuck.next().catch(({ name }) => name);
    expect(
      await Promise.race([waiting, textOf(model.generate("b", { maxTokens: 3 })).then(() => "other")]),
    ).to.equal("other");
    expect([await waiting, model.engine.load.used]).to.deep.equal(["TimeoutError", 0]);
  });

  it("fails where no text can fit", () =>
    expectRejection(
      textOf(model.generate("a", { schema: { anyOf: [{ $ref: "#" }] } })),
      "UNSUPPORTED",
      /no token/,
    ));

  const cyclic = { type: "array" };
  cyclic.items = cyclic;
  const many = Object.fromEntries(Array.from({ length: 5000 }, (_, i) => [i, {}]));
  const REFUSALS = [
    ["text", "INVALID_ARGUMENT", /schema: expected a JSON Schema/],
    [{ properties: { a: { type: "text" } } }, "INVALID_ARGUMENT", /schema.properties.a: expected type to be/],
    [{ $ref: "#/nowhere" }, "INVALID_ARGUMENT", /\$ref to name a place/],
    [{ $ref: "other.json" }, "INVALID_ARGUMENT", /a place in this schema/],
    [{ $ref: "#" }, "INVALID_ARGUMENT", /too large/],
    [cyclic, "INVALID_ARGUMENT", /too large/],
    [{ properties: many }, "INVALID_ARGUMENT", /too large/],
    [{ const: "é".repeat(100_000) }, "INVALID_ARGUMENT", /too large/],
    [{ type: "string", pattern: "(.{100}){100}" }, "INVALID_ARGUMENT", /too large/],
    [{ type: "string", pattern: "(" }, "INVALID_ARGUMENT", /schema.pattern: Invalid regular expression/],
    [{ type: "string", minLength: 3, maxLength: 2 }, "INVALID_ARGUMENT", /no value fits/],
    [{ type: "integer", minimum: 0.2, maximum: 0.8 }, "UNSUPPORTED", /a range with no number/],
    [{ type: "string", pattern: "(?!a)b" }, "UNSUPPORTED", /\(\?!a\) is not supported/],
    [{ type: "string", pattern: "a$b" }, "UNSUPPORTED", /\$ is not supported/],
    [{ items: { uniqueItems: true } }, "UNSUPPORTED", /schema.items: uniqueItems is not supported/],
    [{ oneOf: [{ type: "number" }, { type: "integer" }] }, "UNSUPPORTED", /oneOf/],
    [{ allOf: [{ properties: { a: {} } }, { additionalProperties: false }] }, "UNSUPPORTED", /apart from/],
  ];
  for (const [schema, code, message] of REFUSALS) {
    it(`is refused at the call: ${message.source}`, () =>
      expectRejection((async () => model.generate("a", { schema }))(), code, message));
  }
});

onEachCard("an answer with a schema", (on) => {
  it("fits it", async () => {
    const model = await loadGenerator(await tinyModel("llama"), { device: on.device });
    expect(await faultsOf(model, () => "a", SCHEMAS.intersection, 3)).to.deep.equal([]);
    await model.close();
  });
});

describe("the grammar of a range", () => {
  /** This much of EBNF is a regular expression but for its quotes. */
  const asRegExp = (ebnf) => new RegExp(`^${ebnf.replaceAll('"."', "\\.").replace(/[" ]/g, "")}$`);

  it("takes just the numbers within it", () => {
    const decimal = fc
      .tuple(fc.integer({ min: -20_000, max: 20_000 }), fc.nat(4))
      .map(([units, places]) => Number(`${units}e-${places}`));
    const property = fc.property(
      decimal,
      decimal,
      fc.boolean(),
      fc.boolean(),
      fc.boolean(),
      fc.array(decimal),
      (a, b, excludesLeast, excludesMost, isInteger, others) => {
        const [least, most] = [Math.min(a, b), Math.max(a, b)];
        const ebnf = numbersWithin({ least, most, excludesLeast, excludesMost }, isInteger);
        const near = [a, b, 0].flatMap((x) =>
          [0, 1, -1, 1e-6, -1e-6].map((step) => Number((x + step).toFixed(6))),
        );
        for (const x of [...near, ...near.map(Math.round), ...others]) {
          const fits =
            (excludesLeast ? x > least : x >= least) &&
            (excludesMost ? x < most : x <= most) &&
            (!isInteger || Number.isInteger(x));
          expect(ebnf !== undefined && asRegExp(ebnf).test(String(x)), `${x}`).to.equal(fits);
        }
      },
    );
    fc.assert(property, { seed: 14, numRuns: 300 });
  });
});
