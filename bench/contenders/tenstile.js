import * as tt from "../../dist/index.js";
import { sizeOf } from "../../dist/ir/shape.js";

/**
 * With `jit` and without; the report keeps the quicker.
 * @param {import("../rows/tensors.js").Work} work
 * @param {import("../measure.js").Settings} settings
 * @returns {Promise<import("../measure.js").Contender[]>}
 */
export async function tenstile(work, { device: name, threads }) {
  const device = await tt.openDevice(name, { threads });
  const upload = ({ data, shape }) => tt.tensor(data, { shape, device });
  const resident = upload(work.input);
  const weights = Object.values(work.weights).map(upload);
  const compiled = tt.jit(work.tenstile);
  const output = new Float32Array(sizeOf(work.outputShape));

  function uploadAndRun() {
    const x = upload(work.input);
    const y = compiled(x, ...weights);
    x.dispose();
    return y.take(output);
  }
  if (work.timesUpload) return [{ name: "tenstile", run: uploadAndRun }];
  return [compiled, work.tenstile].map((compute) => ({
    name: "tenstile",
    run: () => compute(resident, ...weights).take(output),
  }));
}
