import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { CLI } from "../support/process.js";

/** Runs `tenstile serve` on a free port of 127.0.0.1, and resolves once it listens. */
export async function serve(flags, env = {}) {
  const child = spawn(process.execPath, [CLI, "serve", "--port", "0", "--json", ...flags], {
    env: { ...process.env, TENSTILE_DEVICE: "cpu", TENSTILE_API_KEY: undefined, ...env },
  });
  const exited = once(child, "close");
  let log = "";
  child.stderr.on("data", (text) => {
    log += text;
  });
  const [line] = await Promise.race([once(createInterface(child.stdout), "line"), exited.then(() => ["{}"])]);
  const { url } = JSON.parse(line);
  if (!url) await exited.then(() => Promise.reject(new Error(log)));

  const send = async (path, init) => {
    const response = await fetch(url + path, init);
    const { status, headers } = response;
    const isJson = headers.get("content-type")?.includes("json");
    return { status, headers, body: await (isJson ? response.json() : response.text()) };
  };
  return {
    url,
    pid: child.pid,
    log: () => log,
    get: send,
    post: (path, body, init = {}) =>
      send(path, {
        method: "POST",
        body: typeof body === "string" ? body : JSON.stringify(body),
        ...init,
        headers: { "content-type": "application/json", ...init.headers },
      }),
    /** The sum of the samples whose name and labels begin so. */
    async metric(start) {
      const lines = (await send("/metrics")).body.split("\n").filter((sample) => sample.startsWith(start));
      return lines.reduce((sum, sample) => sum + Number(sample.split(" ").at(-1)), 0);
    },
    /** Gives the exit code. */
    async stop() {
      child.kill("SIGTERM");
      return (await exited)[0];
    },
  };
}

export function largestGap(actual, wanted) {
  if (actual.length !== wanted.length) return Infinity;
  return Math.max(...Array.from(actual, (value, index) => Math.abs(value - wanted[index])));
}
