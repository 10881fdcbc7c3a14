import { readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { expected, messageOf, TenstileError } from "../support/errors.js";
import type { HubOptions } from "./client.js";
import { Config, parseJson } from "./config.js";
import { inFolder, isInnerPath, type Source } from "./source.js";

/** Several times the largest tokenizer.json known. */
const LARGEST_TEXT_BYTES = 2 ** 27;

/** The files of one model, in a folder or on the Hub. */
export class ModelFiles {
  private constructor(
    readonly id: string,
    private readonly source: Source,
  ) {}

  static async open(id: string, options: HubOptions): Promise<ModelFiles> {
    const status = await stat(id).catch(() => undefined);
    if (!status?.isDirectory()) {
      const { onHub } = await import("./client.js");
      return new ModelFiles(id, await onHub(id, options));
    }
    if (options.revision === undefined) return new ModelFiles(id, inFolder(id));
    throw new TenstileError("INVALID_ARGUMENT", `${id} is a folder, so it has no revision to choose`);
  }

  get folder(): string {
    return this.source.folder;
  }

  /** Until then, an older commit in the cache stays the one that is used offline. */
  async markWhole(): Promise<void> {
    await this.source.markWhole?.();
  }

  /** A file's path on this machine, once it has been downloaded. Undefined if the model has no such file. */
  async find(name: string): Promise<string | undefined> {
    // Some names come from the model's own files.
    if (isInnerPath(name)) return this.source.find(name);
    throw expected(this.id, "the name of a file inside the model's folder", name, "INVALID_FILE");
  }

  async bytes(name: string): Promise<Uint8Array | undefined> {
    const path = await this.find(name);
    if (path === undefined) return undefined;
    const status = await stat(path);
    if (!status.isFile() || status.size > LARGEST_TEXT_BYTES)
      throw new TenstileError("INVALID_FILE", `${path} is not a file of at most ${LARGEST_TEXT_BYTES} bytes`);
    return readFile(path).catch((cause) => {
      throw new TenstileError("IO_ERROR", `Cannot read ${path}: ${messageOf(cause)}`, { cause });
    });
  }

  async text(name: string): Promise<string | undefined> {
    const bytes = await this.bytes(name);
    return bytes && new TextDecoder().decode(bytes);
  }

  async json(name: string): Promise<unknown> {
    const text = await this.text(name);
    return text === undefined ? undefined : parseJson(join(this.id, name), text);
  }

  async config(name: string): Promise<Config> {
    const values = await this.json(name);
    if (values === undefined) throw this.missing(name);
    return new Config(join(this.id, name), values);
  }

  /** Empty if the model has no such file. */
  async optionalConfig(name: string): Promise<Config> {
    return new Config(join(this.id, name), (await this.json(name)) ?? {});
  }

  missing(name: string, advice = ""): TenstileError {
    return new TenstileError("INVALID_FILE", `${this.id} has no ${name}${advice}`);
  }
}
