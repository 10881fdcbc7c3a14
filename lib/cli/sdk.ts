import { findSdk, type Sdk } from "../sdk/find.js";
import { installSdk } from "../sdk/install.js";
import { buildWorker, findWorker } from "../sdk/worker-build.js";

/** `tenstile sdk`: installs TT-Metalium unless there is one, and builds the worker against it. */
export async function sdk({ json = false }: { json?: boolean } = {}): Promise<void> {
  const found = findSdk() ?? (await install());
  if (!findWorker(found)) console.error(`Building the worker against TT-Metalium ${found.version}...`);
  const worker = await buildWorker(found);
  const text = `TT-Metalium ${found.version}: ${found.prefix}\nWorker: ${worker}`;
  console.log(json ? JSON.stringify({ ...found, worker }, null, 2) : text);
}

function install(): Promise<Sdk> {
  console.error("Installing TT-Metalium 0.59 from conda-forge (900 MB)...");
  return installSdk();
}
