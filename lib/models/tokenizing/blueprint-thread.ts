// Reads one large tokenizer.json and ends. Its garbage, many times the file's size, goes with it.
import { answerCalls } from "../../support/thread.js";
import { blueprintOf } from "./blueprint.js";

answerCalls({ blueprintOf });
