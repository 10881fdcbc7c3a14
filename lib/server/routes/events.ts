import { once } from "node:events";
import type { FastifyReply } from "fastify";
import { RequestError } from "../errors.js";

/** Waits until the client has read what it was sent, so that unread events cannot pile up. */
export async function caughtUp({ raw }: FastifyReply, signal: AbortSignal): Promise<void> {
  if (raw.writableNeedDrain) await once(raw, "drain", { signal }).catch(() => signal.throwIfAborted());
}

/**
 * Answers with server-sent events. The status goes out with the first, so that an error before it gets its own;
 * an error after it becomes the last event.
 */
export async function sendEvents(
  reply: FastifyReply,
  produce: (send: (event: object) => void) => Promise<void>,
): Promise<void> {
  const write = (data: string): void => {
    if (!reply.raw.headersSent) {
      reply.hijack();
      reply.raw.writeHead(200, {
        "content-type": "text/event-stream; charset=utf-8",
        "cache-control": "no-cache",
        // Or nginx would hold the events back.
        "x-accel-buffering": "no",
      });
    }
    reply.raw.write(`data: ${data}\n\n`);
  };
  try {
    await produce((event) => write(JSON.stringify(event)));
    write("[DONE]");
  } catch (error) {
    if (!reply.raw.headersSent) throw error;
    write(JSON.stringify(RequestError.from(error).forOpenAi()));
  }
  reply.raw.end();
}
