// bf16 changes width on the vector unit, in kernels/compute/bf16.h.
import { decoded, expectClose, onEachBackend } from "./card.js";
import { loadOf, sumKernel, whole } from "./kernels.js";

const SHAPE = [256, 256];
const PATTERNS = Uint16Array.from({ length: 2 ** 16 }, (_, at) => at * 40503);
const flushed = (x) => (Math.abs(x) < 2 ** -126 ? 0 : x);

onEachBackend("Every bf16", (card) => {
  const convert = (from, to, values) =>
    card.run({ shape: SHAPE, body: loadOf(whole(0, from, SHAPE)), output: whole(1, to, SHAPE) }, [values]);

  it("widens in its own place", async () => {
    expectClose(await convert("bf16", "f32", PATTERNS), decoded(PATTERNS));
  });

  it("is narrowed to in its own place", async () => {
    expectClose(decoded(await convert("f32", "bf16", decoded(PATTERNS))), decoded(PATTERNS));
  });

  it("comes back to its place from a kernel that is all bf16", async () => {
    const kernel = sumKernel([whole(0, "bf16", SHAPE)], whole(1, "bf16", SHAPE));
    expectClose(decoded(await card.run(kernel, [PATTERNS])), decoded(PATTERNS).map(flushed));
  });
});
