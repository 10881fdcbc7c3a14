import { expect } from "chai";
import * as tt from "tenstile";
import { DTYPES } from "#lib/ir/dtype.js";
import { expectRejection } from "../support/compare.js";
import { runNode } from "../support/process.js";

describe("types", () => {
  it("hold for a program that imports the package", async () => {
    const flags =
      "--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --target esnext --types node";
    const { status, stdout } = await runNode([
      "node_modules/typescript/bin/tsc",
      ...flags.split(" "),
      "test/core/types.ts",
    ]);
    expect([status, stdout]).to.deep.equal([0, ""]);
  });

  it("of a reading are checked when its dtype is named", async () => {
    for (const dtype of Object.keys(DTYPES)) {
      const x = tt.ones([1, 1], { dtype, device: "cpu" });
      expect([[await x.item(dtype)]]).to.deep.equal(await x.toArray(dtype));
      expect((await x.data(dtype)).constructor).to.equal((await x.data()).constructor);
    }
    const x = tt.full([1], 7, { dtype: "i32", device: "cpu" });
    expect(await x.item()).to.equal(7);
    for (const reading of ["data", "toArray", "item"])
      await expectRejection(x[reading]("f32"), "INVALID_DTYPE", /: the tensor is i32\[1\], not f32/);
  });
});
