import * as tt from "tenstile";
import { expectElements, expectRejection } from "../support/compare.js";
import { sharedDevice } from "../support/devices.js";

describe("an axis longer than i32 can number", () => {
  it("is gathered from and assigned to at any index", async () => {
    const device = await sharedDevice("cpu");
    const far = 2 ** 31 + 3;
    await tt.scope(async () => {
      const x = tt.zeros([far + 5], { dtype: "u8", device });
      const computed = (values, dtype) => tt.tensor(values, { dtype, device }).abs();
      tt.assign(x.slice(far), 7);
      await tt.assign(x, 9, { indices: computed([far + 1], "u64") }).eval();
      await expectElements(x.gather([far, -5, far + 1, 2 ** 31 - 1, -far - 5]), [7, 7, 9, 0, 0]);
      for (const dtype of ["u32", "i64", "u64"]) await expectElements(x.gather(computed([far], dtype)), [7]);
      for (const index of [BigInt(far + 5), 2n ** 64n - 5n])
        await expectRejection(x.gather(computed([index], "u64")).data(), "OUT_OF_RANGE", /outside/);
    });
  });
});
