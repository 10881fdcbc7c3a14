import type { Device } from "../index.js";
import { openDevice } from "../index.js";
import type { LoadOptions } from "../models/index.js";
import { replicasOf } from "../server/devices.js";
import { expected } from "../support/errors.js";

export interface ModelFlags {
  readonly model: string;
  readonly device?: readonly string[];
  readonly split?: number;
  readonly dtype?: LoadOptions["dtype"];
  readonly precision?: LoadOptions["precision"];
  readonly revision?: string;
  readonly threads?: number;
  readonly json?: boolean;
}

/** Loads the model that the flags name, for as long as `use` takes. */
export async function withModel<Model>(
  load: (id: string, options: LoadOptions) => Promise<Model>,
  flags: ModelFlags,
  use: (model: Model) => Promise<void>,
): Promise<void> {
  const { dtype, precision, revision, split, threads } = flags;
  // Without --split, the last --device wins, as with any flag.
  const given = split ? flags.device : flags.device?.slice(-1);
  const [names, ...others] = given ? replicasOf(given, split) : [[undefined]];
  if (others.length > 0 || names.length !== (split ?? 1))
    throw expected(
      "--split",
      "the number of the devices, since this command runs one copy of the model",
      split,
    );
  const devices: Device[] = [];
  try {
    for (const name of names) devices.push(await openDevice(name, { threads }));
    await use(await load(flags.model, { device: devices, dtype, precision, revision }));
  } finally {
    await Promise.all(devices.map((device) => device.close()));
  }
}

/** Waits until stdout has taken the text, so that a slow reader holds the work back and memory stays bounded. */
export function print(text: string): Promise<void> {
  return new Promise((resolve) => process.stdout.write(text, () => resolve()));
}
