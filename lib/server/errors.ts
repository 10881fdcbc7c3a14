import { type ErrorCode, messageOf, TenstileError } from "../support/errors.js";

/** Each way in which a request can fail: its status, and its name for OpenAI's and for TEI's clients. */
const FAILURES = {
  invalid_request: [400, "invalid_request_error", "Validation"],
  unsupported_parameter: [400, "invalid_request_error", "Validation"],
  invalid_api_key: [401, "invalid_request_error", "Validation"],
  foreign_host: [403, "invalid_request_error", "Validation"],
  model_not_found: [404, "invalid_request_error", "Validation"],
  route_not_found: [404, "invalid_request_error", "Validation"],
  body_too_large: [413, "invalid_request_error", "Validation"],
  unsupported_media_type: [415, "invalid_request_error", "Validation"],
  limit_exceeded: [422, "invalid_request_error", "Validation"],
  context_length_exceeded: [422, "invalid_request_error", "Validation"],
  queue_full: [429, "rate_limit_error", "Overloaded"],
  internal_error: [500, "server_error", "Backend"],
  unavailable: [503, "server_error", "Unhealthy"],
} as const;

export type Failure = keyof typeof FAILURES;

const FAILURE_OF_CODE: Partial<Record<ErrorCode, Failure>> = {
  INVALID_ARGUMENT: "invalid_request",
  UNSUPPORTED: "invalid_request",
  OUT_OF_RANGE: "context_length_exceeded",
  DEVICE_LOST: "unavailable",
  DEVICE_TIMEOUT: "unavailable",
};

/** What a client is told. */
export class RequestError extends Error {
  constructor(
    readonly failure: Failure,
    message: string,
    readonly parameter?: string,
  ) {
    super(message);
  }

  static from(error: unknown): RequestError {
    if (error instanceof RequestError) return error;
    const failure = error instanceof TenstileError ? FAILURE_OF_CODE[error.code] : undefined;
    return new RequestError(failure ?? "internal_error", messageOf(error));
  }

  get status(): number {
    return FAILURES[this.failure][0];
  }

  forOpenAi(): { readonly error: object } {
    const [, type] = FAILURES[this.failure];
    return { error: { message: this.message, type, param: this.parameter ?? null, code: this.failure } };
  }

  forTei(): object {
    return { error: this.message, error_type: FAILURES[this.failure][2] };
  }
}
