// The tokenizing thread. The `tokenizers` library works off the event loop, but loading a large vocabulary, reading a million
// ids out of it and freeing them do not.
import { answerCalls } from "../../support/thread.js";
import { service } from "./service.js";

answerCalls(service);
