import { once } from "node:events";
import type { FastifyReply } from "fastify";
import { RequestError } from "../errors.js";

/** Waits until the client has read what it was sent, so that unread events cannot pile up. */
export async function caughtUp({ raw }: FastifyReply, signal: AbortSignal): Promise<void> {
  if (raw.writableNeedDrain) await once(raw, "drain", { signal }).catch(() => signal.throwIfAborted());
}

/** How a route writes its events. */
export interface Framing {
  frameOf(event: object): string;
  eventOf(error: RequestError): object;
  readonly last?: string;
}

const UNNAMED: Framing = {
  frameOf: (event) => `data: ${JSON.stringify(event)}`,
  eventOf: (error) => error.forOpenAi(),
  last: "data: [DONE]",
};

/**
 * Answers with server-sent events. The status goes out with the first, so that an error before it gets its own;
 * an error after it becomes the last event.
 */
export async function sendEvents(
  reply: FastifyReply,
  produce: (send: (event: object) => void) => Promise<unknown>,
  framing: Framing = UNNAMED,
): Promise<void> {
  const write = (frame: string): void => {
    if (!reply.raw.headersSent) {
      reply.hijack();
      reply.raw.writeHead(200, {
        "content-type": "text/event-stream; charset=utf-8",
        "cache-control": "no-cache",
        // Or nginx would hold the events back.
        "x-accel-buffering": "no",
      });
    }
    reply.raw.write(`${frame}\n\n`);
  };
  try {
    await produce((event) => write(framing.frameOf(event)));
    if (framing.last) write(framing.last);
  } catch (error) {
    if (!reply.raw.headersSent) throw error;
    write(framing.frameOf(framing.eventOf(RequestError.from(error))));
  }
  reply.raw.end();
}
