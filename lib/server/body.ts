// From a request's bytes to its JSON, in bounded time and memory.
import { isUtf8 } from "node:buffer";
import type { FastifyInstance, FastifyRequest } from "fastify";
import { RequestError } from "./errors.js";
import type { Limits } from "./limits.js";
import { inOwnTurn } from "./pacing.js";

/** Up to this, a body costs less than its connection does. */
const SMALL_BODY_BYTES = 2 ** 14;
/** Parsing takes time by the value, far more than by the byte. This is room for a chat of 2,700 messages. */
const VALUES_BESIDE_INPUTS = 8192;

/** A number is quick to parse. */
const IDS_TO_A_VALUE = 32;
/** A schema is copied to other threads, which takes a frame of the stack for each level. */
const DEEPEST = 256;

const [QUOTE, BACKSLASH, COMMA, BRACKET, BRACE, END_BRACKET, END_BRACE, SPACE, ZERO, NINE] =
  Buffer.from('"\\,[{]} 09');

/** Counts large bodies apart from the queue, so that clients that stall while sending keep no small request out. */
export function limitUploads(app: FastifyInstance, { maxQueue }: Limits): void {
  const uploads = new Set<FastifyRequest>();
  app.addHook("preParsing", async (request) => {
    const { "content-length": length = 0, "transfer-encoding": chunked } = request.headers;
    if (!chunked && Number(length) <= SMALL_BODY_BYTES) return;
    if (uploads.size >= maxQueue)
      throw new RequestError(
        "queue_full",
        `${maxQueue} large requests are in flight (--max-queue). Try again`,
      );
    uploads.add(request);
    void request.lifetime.ended.then(() => uploads.delete(request));
  });
}

/** A page in a browser may post plain text to any address without asking, but not JSON. */
export function acceptJsonOnly(app: FastifyInstance, { maxInputs }: Limits): void {
  const parseJson = app.getDefaultJsonParser("error", "error");
  const mostValues = maxInputs + VALUES_BESIDE_INPUTS;
  app.removeAllContentTypeParsers();
  app.addContentTypeParser<Buffer>("application/json", { parseAs: "buffer" }, (request, bytes, done) => {
    function parse(): void {
      const { values, depth } = measure(bytes);
      if (!isUtf8(bytes)) done(new RequestError("invalid_request", "The body is not UTF-8"));
      else if (values <= mostValues && depth > DEEPEST)
        done(new RequestError("invalid_request", `The body nests over ${DEEPEST} deep`));
      else if (values <= mostValues) parseJson(request, bytes.toString(), done);
      else {
        const limit = `${mostValues} JSON values (--max-inputs, and ${VALUES_BESIDE_INPUTS} more)`;
        const problem = `The body holds more than the limit of ${limit}, where ${IDS_TO_A_VALUE} token ids count as one`;
        done(new RequestError("limit_exceeded", problem));
      }
    }
    if (bytes.length <= SMALL_BODY_BYTES) parse();
    else inOwnTurn(parse).catch(done);
  });
}

/** Each value in an array or object comes after a comma or an opening bracket. */
function measure(json: Buffer): { values: number; depth: number } {
  let [values, depth, level] = [0, 0, 0];
  let isInString = false;
  for (let index = 0; index < json.length; index++) {
    const byte = json[index];
    if (byte === QUOTE) isInString = !isInString;
    else if (byte === BACKSLASH) index++;
    else if (isInString) continue;
    else if (byte === COMMA) {
      const next = json[index + (json[index + 1] === SPACE ? 2 : 1)];
      values += next >= ZERO && next <= NINE ? 1 / IDS_TO_A_VALUE : 1;
    } else if (byte === BRACKET || byte === BRACE) {
      values++;
      depth = Math.max(depth, ++level);
    } else if (byte === END_BRACKET || byte === END_BRACE) level--;
  }
  return { values, depth };
}
