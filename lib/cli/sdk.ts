import { requireSdk, requireSfpi } from "../backends/tenstorrent/sdk/find.js";
import { buildWorker, findWorker } from "../backends/tenstorrent/sdk/worker-build.js";

/** `tenstile sdk`: builds the worker against the user's TT-Metalium. */
export async function sdk({ json = false }: { json?: boolean } = {}): Promise<void> {
  const found = requireSdk();
  requireSfpi(found);
  if (!findWorker(found)) console.error(`Building the worker against TT-Metalium ${found.version}...`);
  const worker = await buildWorker(found);
  const text = `TT-Metalium ${found.version}: ${found.prefix}\nWorker: ${worker}`;
  console.log(json ? JSON.stringify({ ...found, worker }, null, 2) : text);
}
