import { createHash } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";

const hex = (algorithm, ...parts) =>
  parts.reduce((hash, part) => hash.update(part), createHash(algorithm)).digest("hex");

function entryOf(path, bytes) {
  const size = bytes.length;
  const lfs = path.endsWith(".safetensors") ? { oid: hex("sha256", bytes), size } : undefined;
  return { type: "file", path, size, oid: hex("sha1", `blob ${size}\0`, bytes), lfs };
}

/** The three routes of the Hub that a download uses, on loopback, for one model: owner/model. */
export class MockHub {
  /** The URL of each request. */
  requests = [];
  /** If set, the model is private to this token. */
  token;
  /** Sends a file of weights. A test may replace it. */
  sendWeights = (response, bytes) => response.end(bytes);
  #commits = new Map();
  #branches = new Map();
  #server = createServer((request, response) => this.#answer(request, response));

  async listen() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${this.#server.address().port}`;
  }

  close() {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  /** Makes a folder's files the newest commit of a branch. */
  publish(folder, branch = "main") {
    const commit = hex("sha1", folder);
    const names = readdirSync(folder, { recursive: true }).filter((name) =>
      statSync(join(folder, name)).isFile(),
    );
    this.#commits.set(commit, new Map(names.map((name) => [name, readFileSync(join(folder, name))])));
    this.#branches.set(branch, commit);
    return commit;
  }

  #answer({ url, headers }, response) {
    this.requests.push(url);
    const [, route, revision, name] =
      url.match(/\/owner\/model\/(revision|tree|resolve)\/([^/?]+)\/?([^?]*)/) ?? [];
    const commit = this.#branches.get(revision) ?? revision;
    const files = this.#commits.get(commit);
    if (this.token && headers.authorization !== `Bearer ${this.token}`) response.writeHead(401).end();
    else if (!files) response.writeHead(404).end();
    else if (route === "revision") response.end(JSON.stringify({ sha: commit }));
    else if (route === "tree") response.end(JSON.stringify([...files].map((file) => entryOf(...file))));
    else if (name.endsWith(".safetensors")) this.sendWeights(response, files.get(name));
    else response.end(files.get(name));
  }
}
