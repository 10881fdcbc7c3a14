import { drawingDownloads } from "../hub/progress.js";
import { type ServerOptions, startServer } from "../server/server.js";
import { expected } from "../support/errors.js";

interface ServeFlags
  extends Omit<ServerOptions, "models" | "servedNames" | "revisions" | "devices" | "log" | "patience"> {
  readonly model: readonly string[];
  readonly servedName?: readonly string[];
  readonly revision?: readonly string[];
  readonly device?: readonly string[];
  readonly json?: boolean;
}

const STOP_SIGNALS = ["SIGTERM", "SIGINT"] as const;
/** Kubernetes kills a process 30 seconds after SIGTERM. */
const LONGEST_STOP_MS = 28_000;

/** `tenstile serve`: prints its address once it is ready, and runs until it is told to stop. */
export async function serve({
  model: models,
  servedName,
  revision,
  device,
  json,
  ...flags
}: ServeFlags): Promise<void> {
  // An unset shell variable gives an empty value, which must not open the server to everyone.
  if (flags.host === "") throw expected("--host", "an address", "");
  if (flags.apiKey !== undefined && !/^[!-~]+$/.test(flags.apiKey))
    throw expected("--api-key or TENSTILE_API_KEY", "ASCII characters with no spaces", flags.apiKey && "...");

  const server = await drawingDownloads((onProgress) =>
    startServer({
      ...flags,
      models,
      servedNames: servedName,
      revisions: revision,
      devices: device ?? [process.env.TENSTILE_DEVICE || "auto"],
      onProgress,
      log: (line) => console.error(line),
    }),
  );
  const stopped = nextStopSignal();
  const { url, dispatcher } = server;
  const devices = dispatcher.replicas.map((replica) => replica.device);
  const names = servedName ?? models;
  console.log(
    json
      ? JSON.stringify({ url, models: names, devices })
      : `Serving ${names.join(", ")} on ${devices.join(", ")} at ${url}`,
  );

  console.error(`${await stopped}: finishing the requests in flight. A second signal stops at once`);
  setTimeout(giveUp, LONGEST_STOP_MS).unref();
  await server.close();
  // A connection that never sent a request, to the second address of a name such as localhost, may still be open.
  process.exit();
}

/** `process.exit` waits for a computation that has begun, but the first process of a container cannot kill itself. */
function giveUp(): never {
  console.error("tenstile: a device did not close in time");
  process.kill(process.pid, "SIGKILL");
  process.exit(1);
}

/** The signal after it meets no handler, and ends the process. */
function nextStopSignal(): Promise<string> {
  return new Promise((resolve) => {
    const stop = (signal: string): void => {
      for (const name of STOP_SIGNALS) process.off(name, stop);
      resolve(signal);
    };
    for (const name of STOP_SIGNALS) process.on(name, stop);
  });
}
