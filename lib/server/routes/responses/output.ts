// A response's output items, and the events that tell a client of them as they grow.
import { randomBytes } from "node:crypto";
import type { Delta } from "../../../models/generation/generation.js";
import { logprobsOf } from "../generation.js";

type Status = "in_progress" | "completed" | "incomplete";

interface Text {
  readonly type: "output_text";
  text: string;
  readonly annotations: never[];
  readonly logprobs: object[];
}

type OutputItem = { readonly id: string; status: Status } & (
  | { readonly type: "message"; readonly role: "assistant"; readonly content: Text[] }
  | { readonly type: "function_call"; readonly call_id: string; readonly name: string; arguments: string }
);

export const newId = (prefix: string): string => `${prefix}_${randomBytes(24).toString("hex")}`;

/** Text comes first, if there is any, and then the calls. */
export class Output {
  readonly items: OutputItem[] = [];

  constructor(private readonly emit: (type: string, fields: object) => void) {}

  add({ text, call, logprobs = [] }: Delta): void {
    if (call?.id)
      this.#open({
        id: newId("fc"),
        type: "function_call",
        status: "in_progress",
        call_id: call.id,
        name: call.name as string,
        arguments: "",
      });
    const item = this.items.at(-1) ?? this.#openMessage();
    if (item.type === "function_call") {
      item.arguments += call?.arguments ?? "";
      if (call?.arguments) this.#tell("function_call_arguments.delta", { delta: call.arguments });
      return;
    }
    const described = logprobsOf(logprobs);
    item.content[0].text += text ?? "";
    item.content[0].logprobs.push(...described);
    this.#tell("output_text.delta", { content_index: 0, delta: text ?? "", logprobs: described });
  }

  end(status: Status): void {
    if (this.items.length === 0) this.#openMessage();
    this.#close(status);
  }

  #openMessage(): OutputItem {
    const content: Text[] = [];
    const item = this.#open({
      id: newId("msg"),
      type: "message",
      status: "in_progress",
      role: "assistant",
      content,
    });
    content.push({ type: "output_text", text: "", annotations: [], logprobs: [] });
    this.#tell("content_part.added", { content_index: 0, part: content[0] });
    return item;
  }

  #open(item: OutputItem): OutputItem {
    if (this.items.length > 0) this.#close("completed");
    this.emit("response.output_item.added", { output_index: this.items.push(item) - 1, item });
    return item;
  }

  #close(status: Status): void {
    const item: OutputItem = this.items[this.items.length - 1];
    item.status = status;
    if (item.type === "function_call")
      this.#tell("function_call_arguments.done", { name: item.name, arguments: item.arguments });
    else {
      const [part] = item.content;
      this.#tell("output_text.done", { content_index: 0, text: part.text, logprobs: part.logprobs });
      this.#tell("content_part.done", { content_index: 0, part });
    }
    this.emit("response.output_item.done", { output_index: this.items.length - 1, item });
  }

  /** Of the last item. */
  #tell(type: string, fields: object): void {
    this.emit(`response.${type}`, {
      item_id: this.items.at(-1)?.id,
      output_index: this.items.length - 1,
      ...fields,
    });
  }
}
