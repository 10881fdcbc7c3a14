// Compiled, and never run, by types.test.js.
import * as tt from "tenstile";
import { loadEmbedder } from "tenstile/models";

const x = tt.tensor([1, 2], { device: "cpu" }).to("cpu");
tt.setDefaultDevice("cpu");
await loadEmbedder("id", { device: "cpu" });

(await x.data("bf16")) satisfies Float32Array;
(await x.data("i64")) satisfies BigInt64Array;
(await x.item("f32")) satisfies number;
(await x.item("u64")) satisfies bigint;
(await x.item("c64")) satisfies tt.Complex;
(await x.toArray("bool")) satisfies boolean | unknown[];
// @ts-expect-error: it is an Int32Array
(await x.data("i32")) satisfies Float32Array;
// @ts-expect-error: the dtype is not known
(await x.item()) satisfies number;

// A dtype in the type of a tensor would break each of these.
let total = tt.zeros([2]);
total = total.add(x);
total = tt.zeros([2], { dtype: "i32" });
let values = await tt.ones([1]).data();
values = await total.data();
values = new Uint8ClampedArray(values.length);

x.split(2) satisfies tt.Tensor[];
x.stack([x, x], 1).clamp(null, 1).norm(0, { p: 1 }) satisfies tt.Tensor;
x.einsum("i,i", x, { precision: "high" }) satisfies tt.Tensor;
tt.einsum("i,i", ...tt.stack([x, x]).split(2)) satisfies tt.Tensor;
// @ts-expect-error: an axis is needed
x.unsqueeze();
// @ts-expect-error: an operand is a tensor
x.einsum("i,i", 1);

const compute = { source: "", args: ({ core }) => [core.count, { f32: 0.5 }] } satisfies tt.ComputeCode;
tt.customKernel({ name: "one", compute, fallback: (a, b) => a.add(b) })(x, x) satisfies tt.Tensor;
tt.customKernel({ name: "two", compute, outputs: (a) => [a, { dtype: "i32" }] })(x) satisfies tt.Tensor[];
// @ts-expect-error: only a compute kernel has a fidelity
tt.customKernel({ name: "one", reader: { source: "", fidelity: "LoFi" } });
