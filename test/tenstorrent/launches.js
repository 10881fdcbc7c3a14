// One kernel of each kind, and the work that the model gives it.
import { expect } from "chai";
import * as tt from "tenstile";
import { lower } from "#lib/backends/tenstorrent/lower/index.js";

/** Each is one kernel, given a maker of computed tensors. */
export const LAUNCHES = {
  "a chain": async (make) =>
    (await make([500, 700]))
      .exp()
      .mul(3)
      .add(await make([700]))
      .tanh(),
  "a bf16 chain": async (make) => (await make([500, 700], "bf16")).gelu(),
  "a cast": async (make) => (await make([40, 1000])).cast("bf16"),
  "a long vector": async (make) => (await make([100_003])).log(),
  "a transposed copy": async (make) => (await make([70, 100])).transpose().reshape([7000]),
  "a wide slice": async (make) => (await make([2048, 2112])).slice(null, [0, 2048]).neg(),
  "a narrow slice": async (make) => (await make([36, 2048, 96])).slice(null, null, [0, 64]).neg(),
  "a shifted slice": async (make) => (await make([512, 600])).slice(null, [5, 517]).neg(),
  "every other column": async (make) => (await make([256, 600])).slice(null, [0, 512, 2]).neg(),
  "a slice from the third row": async (make) => (await make([600, 512], "bf16")).slice([3, 515]).neg(),
  "a large transpose": async (make) => (await make([512, 512])).transpose().neg(),
  "a large gather": async (make) => (await make([50, 512])).gather(await make([512], "i32")),
  "a large chain": async (make) =>
    (await make([1152, 2048]))
      .exp()
      .mul(3)
      .add(await make([2048]))
      .tanh(),
  "a chain by a column": async (make) =>
    (await make([1152, 512]))
      .exp()
      .mul(3)
      .add(await make([1152, 1]))
      .tanh(),
  "a large matmul": async (make) =>
    (await make([1024, 768])).matmul((await make([1536, 768], "bf16")).transpose()).add(await make([1536])),
  "a gather": async (make) => (await make([50, 100])).gather(await make([45], "i32")),
  "a scatter": async (make) =>
    tt.assign(await make([50, 100]), await make([1, 100]), { indices: await make([1], "i32") }),
  quantizing: async (make) => (await make([100, 70])).quantize("bfp8_b"),
  unpacking: async (make) => (await (await make([100, 64])).quantize("bfp8_b").eval()).neg(),
  "a matmul with a bias": async (make) =>
    (await make([300, 200])).matmul((await make([500, 200], "bf16")).transpose()).add(await make([500])),
  "a batch of matmuls": async (make) =>
    (await make([70, 40, 64])).matmul(await make([70, 64, 96]), { precision: "high" }),
  "a row by quantized weights": async (make) =>
    (await make([1, 700])).matmul((await (await make([3000, 700])).quantize("bfp8_b").eval()).transpose()),
  "a tile of rows by bfp4_b weights": async (make) =>
    (await make([32, 512], "bf16")).matmul(
      (await (await make([2048, 512], "bf16")).quantize("bfp4_b").eval()).transpose(),
      { precision: "medium" },
    ),
  "an exact matmul": async (make) =>
    (await make([4, 512])).matmul((await make([64, 512])).transpose(), { precision: "highest" }),
  "a line that is read twice": async (make) => (await make([9, 2, 9600])).softmax(),
  "a sort of short rows": async (make) => (await make([96, 32])).sort(),
  "a sort of long rows": async (make) => (await make([2, 3000])).argsort(),
  "a few largest": async (make) => (await make([2, 3000])).topK(5).values,
  "running totals across": async (make) => (await make([64, 200])).cumsum(1),
  "running totals down": async (make) => (await make([200, 64], "bf16")).cumsum(0),
  "running totals in parts": async (make) => (await make([128, 32, 32])).cumsum(0),
  "a convolution": async (make) =>
    (await make([2, 8, 20, 20], "bf16")).conv2d(await make([40, 8, 3, 3], "bf16"), {
      padding: 1,
      bias: await make([40]),
    }),
  "an exact convolution": async (make) =>
    (await make([1, 16, 100])).conv1d(await make([64, 8, 5]), { groups: 2 }),
  "a convolution of integers": async (make) =>
    (await make([1, 8, 100], "i32")).conv1d(await make([8, 8, 5], "i32")),
  "a transposed convolution": async (make) =>
    (await make([1, 8, 9, 20])).convTranspose2d(await make([8, 32, 4, 4]), { stride: 2, padding: 1 }),
  attention: async (make) =>
    tt.attention(await make([3, 100, 64]), await make([3, 200, 64]), await make([3, 200, 96]), {
      precision: "high",
    }),
  "causal attention in groups": async (make) =>
    tt.attention(
      await make([16, 320, 64], "bf16"),
      await make([4, 320, 64], "bf16"),
      await make([4, 320, 64], "bf16"),
      {
        causal: true,
        precision: "medium",
      },
    ),
  "masked attention": async (make) =>
    tt.attention(await make([3, 96, 64]), await make([3, 256, 64]), await make([3, 256, 64]), {
      mask: await make([96, 256]),
      precision: "high",
    }),
  "flash decode": async (make) =>
    tt.attention(
      await make([32, 1, 64], "bf16"),
      await make([8, 1024, 64], "bf16"),
      await make([8, 1024, 64], "bf16"),
      {
        keyEnd: await (await make([1], "i32")).add(1000).eval(),
        precision: "medium",
      },
    ),
  "decode from a pool": async (make) =>
    tt.attention(
      await make([32, 32, 1, 64], "bf16"),
      await make([8, 256, 64], "bf16"),
      await make([8, 256, 64], "bf16"),
      {
        blockTable: [6, 4, 2, 0],
        precision: "medium",
      },
    ),
  "a norm of many rows": async (make) => (await make([4608, 256])).layerNorm(),
  "a norm of one row": async (make) => (await make([1, 2048])).rmsNorm(),
  "exact attention": async (make) =>
    tt.attention(await make([3, 100, 64]), await make([3, 200, 64]), await make([3, 200, 96])),
};
for (const op of ["sum", "prod", "max", "min", "argmax", "mean", "var", "std", "softmax", "logSoftmax"])
  LAUNCHES[op] = async (make) => (await make([96, 256]))[op](-1);
for (const op of ["layerNorm", "rmsNorm"]) LAUNCHES[op] = async (make) => (await make([96, 256]))[op]();

/** Gives the kernel's result, which is not yet computed, and the work of each of its launches. */
export async function modelled({ backend, driver }, device, launch) {
  const result = await launch((shape, dtype) => tt.zeros(shape, { dtype, device }).eval());
  const kernels = [];
  backend.describe = (kernel) => kernels.push(kernel);
  await tt.explain(result);
  expect(kernels).to.have.length(1);
  return {
    result,
    works: lower(kernels[0], { info: driver.info, math: "precise" }).map(({ work }) => work()),
  };
}
