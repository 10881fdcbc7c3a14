import { openDevice } from "../index.js";
import type { LoadOptions } from "../models/index.js";

export interface ModelFlags {
  readonly model: string;
  readonly device?: string;
  readonly dtype?: LoadOptions["dtype"];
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
  const device = await openDevice(flags.device, { threads: flags.threads });
  try {
    await use(await load(flags.model, { device, dtype: flags.dtype, revision: flags.revision }));
  } finally {
    await device.close();
  }
}

/** Waits until stdout has taken the text, so that a slow reader holds the work back and memory stays bounded. */
export function print(text: string): Promise<void> {
  return new Promise((resolve) => process.stdout.write(text, () => resolve()));
}
