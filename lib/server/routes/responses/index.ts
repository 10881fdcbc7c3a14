// OpenAI's /v1/responses.
import { type Static, Type } from "@sinclair/typebox";
import { RequestError } from "../../errors.js";
import { type Framing, sendEvents } from "../events.js";
import {
  A_TOOL_NAME,
  AN_OBJECT,
  ANY_OBJECT,
  FUNCTION,
  NAMED_SCHEMA,
  prepare,
  run,
  SHARED,
  TOP_LOGPROBS,
  type Usage,
  type Wanted,
} from "../generation.js";
import {
  A_COUNT,
  A_FLAG,
  A_TEXT,
  byField,
  type Exchange,
  fields,
  oneOf,
  only,
  post,
  type Route,
  textOr,
} from "../route.js";
import { ITEM, type Item, ItemStore, messagesOf } from "./items.js";
import { newId, Output } from "./output.js";

const LOGPROBS = "message.output_text.logprobs";

const FORMAT = byField("type", {
  text: fields({ type: oneOf("text") }, {}),
  json_object: fields({ type: oneOf("json_object") }, {}),
  json_schema: fields({ type: oneOf("json_schema"), schema: AN_OBJECT }, NAMED_SCHEMA),
});

const BODY = fields(
  { input: textOr(A_TEXT, Type.Array(ITEM, { description: "a string, or a list of items" })) },
  {
    ...SHARED,
    instructions: A_TEXT,
    previous_response_id: A_TEXT,
    max_output_tokens: A_COUNT,
    text: fields({}, { format: FORMAT, verbosity: only("medium") }),
    tools: Type.Array(
      byField("type", { function: fields({ type: only("function"), name: A_TOOL_NAME }, FUNCTION) }),
      { description: "a list" },
    ),
    tool_choice: textOr(
      oneOf("auto", "none", "required"),
      fields({ type: only("function"), name: A_TEXT }, {}),
    ),
    parallel_tool_calls: A_FLAG,
    top_logprobs: TOP_LOGPROBS,
    // There is never any reasoning to include.
    include: Type.Array(oneOf(LOGPROBS, "reasoning.encrypted_content"), { description: "a list" }),
    reasoning: fields({}, { effort: only("none") }),
    truncation: only("disabled"),
    background: only(false),
  },
);
type Body = Static<typeof BODY>;

function wantedBy(body: Body, input: readonly Item[]): Wanted {
  const { instructions, text: { format } = {}, tool_choice: choice } = body;
  const messages = [
    ...(instructions ? [{ role: "system", content: instructions }] : []),
    ...messagesOf(input),
  ];
  if (messages.length === 0) throw new RequestError("invalid_request", "input is empty", "input");
  const anyObject = format?.type === "json_object" ? ANY_OBJECT : undefined;
  return {
    parameter: "input",
    inputs: [messages],
    maxTokens: body.max_output_tokens,
    logprobs: body.top_logprobs || (body.include?.includes(LOGPROBS) ? 0 : undefined),
    schema: format?.type === "json_schema" ? format.schema : anyObject,
    tools: body.tools?.map(({ name, description, parameters }) => ({ name, description, parameters })),
    toolChoice: typeof choice === "object" ? { name: choice.name } : choice,
    parallelToolCalls: body.parallel_tool_calls,
  };
}

function usageOf({ prompt, cached, completion }: Usage): object {
  return {
    input_tokens: prompt,
    input_tokens_details: { cached_tokens: cached },
    output_tokens: completion,
    output_tokens_details: { reasoning_tokens: 0 },
    total_tokens: prompt + completion,
  };
}

/** A response repeats its request. */
function echoOf(body: Body): object {
  const {
    instructions = null,
    max_output_tokens = null,
    previous_response_id = null,
    metadata = {},
    store = true,
  } = body;
  const {
    temperature = 1,
    top_p = null,
    tools = [],
    tool_choice = "auto",
    parallel_tool_calls = true,
  } = body;
  const text = { format: body.text?.format ?? { type: "text" } };
  return {
    instructions,
    max_output_tokens,
    previous_response_id,
    metadata,
    store,
    temperature,
    top_p,
    tools,
    tool_choice,
    parallel_tool_calls,
    text,
  };
}

function numbered(): Framing {
  let count = 0;
  return {
    frameOf: (event) =>
      `event: ${Reflect.get(event, "type")}\ndata: ${JSON.stringify({ ...event, sequence_number: count++ })}`,
    // OpenAI's documents put the fields at the top, and its servers put them in `error`.
    eventOf: (error) => ({ ...error.forOpenAi().error, ...error.forOpenAi(), type: "error" }),
  };
}

async function respond(exchange: Exchange<Body>, store: ItemStore): Promise<object | undefined> {
  const { body, dispatcher, reply } = exchange;
  const given =
    typeof body.input === "string" ? [{ role: "user" as const, content: body.input }] : body.input;
  const input = store.resolve(body.previous_response_id, given, dispatcher.settings.maxBodyBytes);
  const job = await prepare(exchange, wantedBy(body, input));
  const id = newId("resp");
  const begun = {
    ...{
      id,
      object: "response",
      created_at: Math.floor(Date.now() / 1000),
      model: job.model.id,
      ...echoOf(body),
    },
    ...{ status: "in_progress", error: null, incomplete_details: null, output: [], usage: null },
  };

  async function produce(send?: (event: object) => void): Promise<object> {
    // The first events wait for the first token, so that an error before it gets its own status.
    const waiting = ["response.created", "response.in_progress"];
    function emit(type: string, rest: object): void {
      for (const first of waiting.splice(0)) send?.({ type: first, response: begun });
      send?.({ type, ...rest });
    }
    const output = new Output(emit);
    const { choices, usage } = await run(
      exchange,
      job,
      (_index, _choice, delta) => delta && output.add(delta),
    );
    const isCut = choices[0].finishReason === "length";
    const status = isCut ? "incomplete" : "completed";
    output.end(status);
    if (body.store ?? true) store.keep(id, input, output.items);
    const incomplete_details = isCut ? { reason: "max_output_tokens" } : null;
    const response = { ...begun, status, incomplete_details, output: output.items, usage: usageOf(usage) };
    emit(`response.${status}`, { response });
    return response;
  }
  if (!body.stream) return produce();
  await sendEvents(reply, produce, numbered());
  return undefined;
}

export const responses: Route = (app, dispatcher) => {
  const store = new ItemStore();
  post("/v1/responses", BODY, (exchange) => respond(exchange, store))(app, dispatcher);
};
