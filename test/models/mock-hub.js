import { createHash } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { connect, createServer as createTcpServer } from "node:net";
import { join } from "node:path";

const hex = (algorithm, ...parts) =>
  parts.reduce((hash, part) => hash.update(part), createHash(algorithm)).digest("hex");

/** An HTTP server on loopback. */
export class MockServer {
  /** The `method`, `url` and `headers` of each request. */
  requests = [];
  server = createServer((request, response) => {
    const { method, url, headers } = request;
    this.requests.push({ method, url, headers });
    this.answer(request, response);
  });

  constructor(answer) {
    if (answer) this.answer = answer;
  }

  async listen() {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${this.server.address().port}`;
    return this.url;
  }

  close() {
    this.server.close();
    this.server.closeAllConnections();
  }
}

/** A SOCKS5 proxy on loopback that asks for a password. It leads only to loopback, whatever host it is asked for. */
export class MockSocks {
  /** The name and password of each client. */
  logins = [];
  /** How many of the handshake's three messages it answers. */
  answers = 3;
  sockets = new Set();
  server = createTcpServer((socket) => {
    this.sockets.add(socket.on("close", () => this.sockets.delete(socket)).on("error", () => {}));
    const steps = [() => socket.write(Buffer.of(5, 2)), this.#logIn, this.#tunnel].slice(0, this.answers);
    socket.on("data", (message) => steps.shift()?.call(this, message, socket));
  });

  async listen() {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    return `127.0.0.1:${this.server.address().port}`;
  }

  close() {
    this.server.close();
    for (const socket of this.sockets) socket.destroy();
  }

  #logIn(message, socket) {
    const nameEnd = 2 + message[1];
    this.logins.push(`${message.subarray(2, nameEnd)}:${message.subarray(nameEnd + 1)}`);
    socket.write(Buffer.of(1, 0));
  }

  #tunnel(message, socket) {
    const host = connect(message.readUInt16BE(message.length - 2), "127.0.0.1").on("error", () => {});
    socket.write(Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0));
    socket
      .on("close", () => host.destroy())
      .pipe(host)
      .pipe(socket);
  }
}

/** Begins the answer to a request for a file, and gives the bytes that it asks for. */
export function startRange(response, bytes) {
  const start = Number(response.req.headers.range?.match(/^bytes=(\d+)-$/)[1] ?? 0);
  const range = start > 0 && { "content-range": `bytes ${start}-${bytes.length - 1}/${bytes.length}` };
  response.writeHead(start > 0 ? 206 : 200, { "content-length": bytes.length - start, ...range });
  return bytes.subarray(start);
}

/**
 * The Hub's route to files, for one model: owner/model. As the Hub does, it redirects to the file's bytes, which for
 * weights are on another host.
 */
export class MockHub extends MockServer {
  /** If set, the model is private to this token. */
  token;
  /** A mirror knows only branches, sends files itself, and gives no reason for a 404. */
  isMirror = false;
  /** A test may replace these. `intercept` gives true if it has taken the request. */
  sendWeights = (response, bytes) => response.end(startRange(response, bytes));
  etagOf = (name, bytes) =>
    name.endsWith(".safetensors") ? hex("sha256", bytes) : hex("sha1", `blob ${bytes.length}\0`, bytes);
  intercept = () => false;
  store = new MockServer((request, response) => this.answer(request, response));
  #commits = new Map();
  #branches = new Map();

  async listen() {
    await this.store.listen();
    return super.listen();
  }

  close() {
    this.store.close();
    super.close();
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

  filesOf(commit) {
    return this.#commits.get(commit);
  }

  answer(request, response) {
    if (this.intercept(request, response)) return;
    const [, route, revision, name] =
      request.url.match(/^\/owner\/model\/(resolve|bytes)\/([^/]+)\/(.*)/) ?? [];
    const commit = this.#branches.get(decodeURIComponent(revision)) ?? (this.isMirror ? undefined : revision);
    const bytes = this.filesOf(commit)?.get(name);
    const refuse = (status, headers) => response.writeHead(status, this.isMirror ? {} : headers).end();
    if (route === "bytes") return this.#send(response, name, bytes);
    if (this.token && request.headers.authorization !== `Bearer ${this.token}`) return refuse(401, {});
    if (!this.filesOf(commit)) return refuse(404, { "x-error-code": "RevisionNotFound" });
    if (!bytes) return refuse(404, { "x-error-code": "EntryNotFound", "x-repo-commit": commit });

    response.setHeader("x-repo-commit", commit);
    response.setHeader(this.isMirror ? "etag" : "x-linked-etag", `"${this.etagOf(name, bytes)}"`);
    if (this.isMirror) return this.#send(response, name, bytes);
    const location = `/owner/model/bytes/${commit}/${name}`;
    if (!name.endsWith(".safetensors")) return response.writeHead(307, { location }).end();
    response.writeHead(302, { location: this.store.url + location, "x-linked-size": bytes.length }).end();
  }

  #send(response, name, bytes) {
    if (response.req.method === "GET" && name.endsWith(".safetensors")) this.sendWeights(response, bytes);
    else response.end(startRange(response, bytes));
  }
}
