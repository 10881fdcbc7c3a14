// Each library's calls as its own documents show them. A random model writes the answers, so only a choice of tool is forced.
import { createOpenAI } from "@ai-sdk/openai";
import { tool as langchainTool } from "@langchain/core/tools";
import { ChatOpenAI, OpenAIEmbeddings } from "@langchain/openai";
import { generateObject, generateText, Output, stepCountIs, streamText, tool } from "ai";
import { expect } from "chai";
import OpenAI from "openai";
import { zodResponseFormat, zodTextFormat } from "openai/helpers/zod";
import { loadGenerator } from "tenstile/models";
import { z } from "zod";
import { collect, textOf } from "../models/recorded.js";
import { tinyModel } from "../models/tiny.js";
import { TOOL_TEMPLATES, toolModel } from "../models/tool-models.js";
import { sharedDevice } from "../support/devices.js";
import { serve } from "./support.js";

const PLACE = z.object({
  city: z.enum(["Oslo", "Lima"]),
  days: z.number().int().min(1).max(9),
  note: z.string().max(5).nullable(),
});
const messages = [{ role: "user", content: "Rain?" }];

describe("the server, to agent frameworks", () => {
  let server, baseURL, greedy;

  before(async () => {
    const folder = await toolModel(TOOL_TEMPLATES.tagged);
    const models = [
      "--model",
      folder,
      "--served-name",
      "tiny",
      "--model",
      await tinyModel("bert"),
      "--served-name",
      "bert",
    ];
    server = await serve([...models, "--max-new-tokens", "250"]);
    baseURL = `${server.url}/v1`;
    const model = await loadGenerator(folder, { device: await sharedDevice("cpu") });
    greedy = (chat = messages, options) => textOf(model.generate(chat, { maxTokens: 250, ...options }));
  });
  after(async () => expect(await server.stop()).to.equal(0));

  /** What the model says once it has a call's result. */
  function afterResult(call, content, parameters) {
    const turns = [
      { role: "assistant", content: "", toolCalls: [call] },
      { role: "tool", content, toolCallId: call.id },
    ];
    return greedy([...messages, ...turns], { tools: parameters && [{ name: "weather", parameters }] });
  }

  describe("openai", () => {
    const request = { model: "tiny", temperature: 0 };
    const parameters = z.toJSONSchema(PLACE);
    let openai;
    before(() => {
      openai = new OpenAI({ baseURL, apiKey: "none", maxRetries: 0 });
    });

    it("parses a chat's structured output", async () => {
      const { choices } = await openai.chat.completions.parse({
        model: "tiny",
        messages,
        response_format: zodResponseFormat(PLACE, "place"),
      });
      expect(choices[0].message.parsed).to.have.keys("city", "days", "note");
    });

    it("calls a tool in a chat, whole and streamed, and takes its result", async () => {
      const tools = [{ type: "function", function: { name: "weather", parameters, strict: true } }];
      const forced = {
        ...request,
        messages,
        tools,
        tool_choice: { type: "function", function: { name: "weather" } },
      };
      const [whole] = (await openai.chat.completions.create(forced)).choices;
      const [streamed] = (await openai.chat.completions.stream(forced).finalChatCompletion()).choices;
      expect([whole.finish_reason, streamed.finish_reason, whole.message.content]).to.deep.equal([
        "tool_calls",
        "tool_calls",
        null,
      ]);
      const [{ id, function: called }] = streamed.message.tool_calls;
      expect(called).to.include(whole.message.tool_calls[0].function);

      const result = { role: "tool", tool_call_id: id, content: "wet" };
      const { choices } = await openai.chat.completions.create({
        ...request,
        messages: [...messages, streamed.message, result],
        tools,
      });
      const call = { id, name: "weather", arguments: PLACE.parse(JSON.parse(called.arguments)) };
      expect(choices[0].message.content).to.equal(await afterResult(call, "wet", parameters));
    });

    it("responds, whole, streamed and to a schema", async () => {
      const whole = await openai.responses.create({ ...request, input: "Rain?" });
      expect(whole.output_text).to.equal(await greedy());
      const stream = openai.responses.stream({ ...request, input: messages });
      const events = await collect(stream);
      expect(events.map((event) => event.sequence_number)).to.deep.equal([...events.keys()]);
      expect(events.map(({ delta = "" }) => delta).join("")).to.equal(whole.output_text);
      expect((await stream.finalResponse()).usage).to.deep.equal(whole.usage);
      const cut = await openai.responses.create({ ...request, input: "Rain?", max_output_tokens: 1 });
      expect(cut).to.deep.include({
        status: "incomplete",
        incomplete_details: { reason: "max_output_tokens" },
      });
      const parsed = await openai.responses.parse({
        model: "tiny",
        input: "Rain?",
        text: { format: zodTextFormat(PLACE, "place") },
      });
      expect(parsed.output_parsed).to.have.keys("city", "days", "note");
    });

    it("goes on from a response's call, by its items or by its id, unless it was not stored", async () => {
      const tools = [{ type: "function", name: "weather", parameters, strict: true }];
      const forced = {
        ...request,
        input: messages,
        tools,
        tool_choice: { type: "function", name: "weather" },
      };
      const first = await openai.responses.stream(forced).finalResponse();
      const [{ call_id, arguments: json }] = first.output;
      const result = { type: "function_call_output", call_id, output: "wet" };
      const wanted = await afterResult(
        { id: call_id, name: "weather", arguments: JSON.parse(json) },
        "wet",
        parameters,
      );
      const next = (rest) => openai.responses.create({ ...request, tools, ...rest });
      expect((await next({ input: [...messages, ...first.output, result] })).output_text).to.equal(wanted);
      expect((await next({ input: [result], previous_response_id: first.id })).output_text).to.equal(wanted);
      const unstored = await openai.responses.create({ ...forced, store: false });
      expect(
        await next({ input: [result], previous_response_id: unstored.id }).catch(({ status }) => status),
      ).to.equal(400);
    });
  });

  for (const api of ["responses", "chat"]) {
    describe(`the AI SDK, through ${api}`, () => {
      const settings = () => ({
        model: createOpenAI({ baseURL, apiKey: "none" })[api]("tiny"),
        prompt: "Rain?",
        temperature: 0,
        maxRetries: 0,
      });

      it("generates and streams text", async () => {
        expect((await generateText(settings())).text).to.equal(await greedy());
        expect((await collect(streamText(settings()).textStream)).join("")).to.equal(await greedy());
      });

      it("generates an object", async () => {
        const { object } = await generateObject({ ...settings(), schema: PLACE });
        const streamed = streamText({ ...settings(), output: Output.object({ schema: PLACE }) });
        expect(await streamed.output).to.deep.equal(PLACE.parse(object));
      });

      for (const generate of [generateText, streamText]) {
        it(`runs a tool in a loop of ${generate.name}`, async () => {
          const inputs = [];
          const weather = tool({ inputSchema: PLACE, execute: (input) => inputs.push(input) && "wet" });
          const prepareStep = ({ stepNumber }) =>
            stepNumber === 0 ? { toolChoice: { type: "tool", toolName: "weather" } } : {};
          const result = await generate({
            ...settings(),
            tools: { weather },
            prepareStep,
            stopWhen: stepCountIs(2),
          });
          const steps = await result.steps;
          expect([inputs.length, steps.length]).to.deep.equal([1, 2]);
          expect(steps[1].text).to.not.equal("");
          expect(steps[1].usage.inputTokenDetails.cacheReadTokens).to.be.above(0);
        });
      }

      it("takes back its own answer", async () => {
        const { response, text } = await generateText(settings());
        const more = { role: "user", content: "More" };
        const next = await generateText({ ...settings(), prompt: [...messages, ...response.messages, more] });
        expect(next.text).to.equal(await greedy([...messages, { role: "assistant", content: text }, more]));
      });
    });
  }

  for (const useResponsesApi of [false, true]) {
    describe(`LangChain${useResponsesApi ? ", through responses" : ""}`, () => {
      const chat = () =>
        new ChatOpenAI({
          model: "tiny",
          apiKey: "none",
          configuration: { baseURL },
          temperature: 0,
          maxRetries: 0,
          useResponsesApi,
        });

      it("invokes and streams", async () => {
        expect((await chat().invoke("Rain?")).text).to.equal(await greedy());
        expect((await collect(await chat().stream("Rain?"))).map(({ text }) => text).join("")).to.equal(
          await greedy(),
        );
      });

      it("gives structured output", async () => {
        for (const method of [undefined, "functionCalling"])
          expect(await chat().withStructuredOutput(PLACE, { method }).invoke("Rain?")).to.have.keys(
            "city",
            "days",
            "note",
          );
      });

      it("calls a tool, and takes its result", async () => {
        const weather = langchainTool(() => "wet", {
          name: "weather",
          description: "Today's",
          schema: PLACE,
        });
        const asked = await chat().bindTools([weather], { tool_choice: "weather" }).invoke("Rain?");
        const [{ id, name, args }] = asked.tool_calls;
        const history = [...messages, asked, await weather.invoke(asked.tool_calls[0])];
        expect((await chat().invoke(history)).text).to.equal(
          await afterResult({ id, name, arguments: args }, "wet"),
        );
        expect((await chat().bindTools([weather]).invoke(history)).text).to.not.equal("");
      });
    });
  }

  it("embeds for LangChain", async () => {
    const embeddings = new OpenAIEmbeddings({ model: "bert", apiKey: "none", configuration: { baseURL } });
    expect(await embeddings.embedQuery("a cat")).to.have.length(64);
  });
});
