// The models of the SDK's tile functions stay within the error recorded for the real ones, and come near it.
import { expect } from "chai";
import {
  callOf,
  headerOf,
  TILE_FUNCTIONS,
  toleranceOf,
} from "#lib/backends/tenstorrent/codegen/tile-functions.js";
import { ELEMENTWISE } from "#lib/ir/ops/elementwise.js";
import { compute, exactInput, floatsOf, OUTPUT, runCompute, TILE, useEmulator } from "./harness.js";

/** A model that stayed under this share of the recorded error would let code rely on accuracy that is not there. */
const LEAST_SHARE = 1 / 3;
const GOLDEN = (Math.sqrt(5) - 1) / 2;
const FUNCTIONS = Object.entries(TILE_FUNCTIONS);

const cases = FUNCTIONS.map(([, tileFunction], index) => {
  const calls = callOf(tileFunction, [...tileFunction.domain.keys()]);
  return `if (argument(1) == ${index}) { ${calls.join(" ")} }`;
});
const KERNEL =
  FUNCTIONS.map(([, tileFunction]) => `#include "${headerOf(tileFunction)}"\n`).join("") +
  compute(`
  compute_kernel_hw_startup(0, ${OUTPUT});
  copy_init(0);
  tile_regs_acquire();
  for (uint32_t input = 0; input < argument(2); input++) {
    cb_wait_front(input, 1);
    copy_tile(input, 0, input);
  }
  ${cases.join("\n  ")}
  pack_first_tile();`);

/** Points spread over an interval: by their logarithm if it is positive. */
function spread([low, high], operand) {
  return Float32Array.from({ length: TILE }, (_, at) => {
    const share = ((at + 1) * GOLDEN * (operand + Math.SQRT2)) % 1;
    return low > 0 ? low ** (1 - share) * high ** share : low + (high - low) * share;
  });
}

describe("the emulator's tile functions", () => {
  const emulator = useEmulator();

  for (const [index, [op, tileFunction]] of FUNCTIONS.entries()) {
    it(`models ${tileFunction.name}`, async () => {
      const operands = tileFunction.domain.map(spread);
      const options = { common: [index, operands.length] };
      const results = floatsOf(await runCompute(emulator.driver, KERNEL, operands.map(exactInput), options));
      const shares = Array.from(results, (result, at) => {
        const exact = ELEMENTWISE[op].float(...operands.map((operand) => operand[at]));
        return result === exact ? 0 : Math.abs(result - exact) / toleranceOf(tileFunction, exact);
      });
      expect(Math.max(...shares)).to.be.within(LEAST_SHARE, 1);
    });
  }
});
