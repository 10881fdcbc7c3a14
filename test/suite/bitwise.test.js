import * as tt from "tenstile";
import { expectElements, expectThrow } from "../support/compare.js";
import { onEachDevice } from "../support/devices.js";

// The expected values are NumPy's. test/accuracy/exact.test.js has the whole range of i32 and u32.
onEachDevice("bitwise ops", (on) => {
  const tensor = (values, dtype) => tt.tensor(values, { dtype, device: on.device });

  it("keep a narrow integer in its dtype, in the middle of a kernel too", async () => {
    const moved = tensor([255, 129, 1, 7], "u8").leftShift(tensor([1, 7, 8, 0], "u8"));
    await expectElements(moved.rightShift(1).bitwiseNot().rightShift(4), [8, 11, 15, 15]);
  });

  it("shift the sign in, and every bit out for a count that is negative or too large", async () => {
    const [x, counts] = [tensor([-128, -128, 127, -3, 5], "i8"), tensor([3, 100, 8, -1, -1], "i8")];
    await expectElements(x.rightShift(counts), [-16, -1, 0, -1, 0]);
  });

  it("shift 64-bit integers", async () => {
    const counts = [40, 63, 64];
    await expectElements(tensor([-5, 1, 1], "i64").leftShift(tensor(counts, "i64")), [
      -5n << 40n,
      -(2n ** 63n),
      0,
    ]);
    await expectElements(tt.rightShift(2n ** 64n - 1n, tensor(counts, "u64")), [2 ** 24 - 1, 1, 0]);
  });

  it("refuse floats", () => {
    expectThrow(
      () => tensor([1], "f32").bitwiseAnd(1),
      "INVALID_DTYPE",
      /^bitwiseAnd is not defined on float/,
    );
    expectThrow(
      () => tensor([1], "i32").leftShift(0.5),
      "INVALID_DTYPE",
      /^leftShift is not defined on float/,
    );
  });
});
