import * as tt from "tenstile";
import { expectRejection, expectThrow } from "../support/compare.js";

describe("a composite op's error names the op and the sizes", () => {
  const ones = (...shape) => tt.ones(shape, { device: "cpu" });
  const x = () => ones(2, 3);
  const deep = () => ones(...new Array(8).fill(2));
  function disposed() {
    const y = x();
    y.dispose();
    return y;
  }

  const refusals = {
    INVALID_SHAPE: [
      [() => ones(2, 0).argmin(1), /^argmin: shape \[2,0\] has no elements/],
      [() => x().any(2), /^any: expected an axis of shape \[2,3\], received 2/],
      [() => x().norm([0, 0]), /^norm: expected no axis twice/],
      [() => x().clamp(ones(4)), /^clamp: shapes \[2,3\] and \[4\]/],
      [() => x().stack(ones(3, 2)), /^stack: shapes \[2,3\] and \[3,2\] differ/],
      [() => x().stack(x(), 3), /^stack: expected a new axis from -3 to 2 for shape \[2,3\]/],
      [() => x().split(2, 1), /^split: .* divides axis 1 of \[2,3\], received 2/],
      [() => x().split([0.5]), /^split: expected positions/],
      [() => x().squeeze(0), /^squeeze: expected axes of length 1 in shape \[2,3\]/],
      [() => deep().unsqueeze(0), /^unsqueeze: expected a shape of at most 8/],
      [() => x().tile(-1), /^tile: .* received \[-1\]/],
      [() => ones().triu(), /^triu: expected a shape of at least one axis/],
      [() => x().scatter([0], 1), /^scatter: indices \[1\] must have the rank of \[2,3\]/],
      [() => x().scatter([[0, 0, 0, 0]], 1), /^scatter: indices \[1,4\]/],
      [
        () => x().scatterAdd([[0, 0, 0]], ones(2, 2)),
        /^scatterAdd: values \[2,2\] do not cover indices \[1,3\]/,
      ],
      [() => x().einsum("ij,jk", x()), /^einsum: j has length 3 in \[2,3\], but 2 in \[2,3\]/],
      [() => ones(1, 3).einsum("ii"), /^einsum: i has length 1 in \[1,3\], but 3/],
      [() => x().einsum("...,...", ones(2)), /^einsum: an axis of \.\.\. has length 3/],
      [() => x().einsum("ijk..."), /^einsum: expected a label for each axis of \[2,3\]/],
      [() => tt.einsum("abcdefgh,i", deep(), ones(2)), /^einsum: expected a shape of at most 8/],
    ],
    INVALID_ARGUMENT: [
      [() => x().clamp(), /^clamp: expected a lower or an upper bound/],
      [() => x().clamp({ min: 0 }), /^clamp: expected a tensor or a number/],
      [() => x().norm(0, { p: -1 }), /^norm: expected p to be a number from 0/],
      [() => x().tril(0.5), /^tril: expected a whole number/],
      [() => tt.stack([]), /^stack: expected an array of tensors/],
      [() => tt.isNaN(1), /^isNaN: expected a tensor/],
      ...["i1", "i..j", "ij->i->j", "ij->i,j", 5].map((bad) => [
        () => x().einsum(bad),
        /^einsum: expected an equation/,
      ]),
      ...["ij->k", "ij->ii"].map((bad) => [() => x().einsum(bad), /^einsum: expected an output/]),
      [() => x().einsum("ij,jk"), /^einsum: .* 2 terms, received 1/],
    ],
    INVALID_DTYPE: [
      [() => x().cast("c64").argmin(), /^argmin is not defined on complex/],
      [() => x().cast("c64").clamp(0), /^clamp is not defined on complex/],
      [() => x().scatter(x(), 1), /^scatter: expected a tensor of integers/],
    ],
    OUT_OF_RANGE: [
      [() => x().scatter([[3]], 1, 1), /^scatter: index 3 is outside an axis of 3/],
      [() => ones(0).split(2 ** 30), /^split: expected at most 262144 parts/],
    ],
    OUT_OF_MEMORY: [[() => x().tile([2 ** 24, 2 ** 24]), /^tile: no device can hold/]],
    DISPOSED: [[() => disposed().norm(), /^norm: the tensor f32\[2,3\] was disposed/]],
    DEVICE_MISMATCH: [[() => x().clamp(x().to("emulator:wormhole")), /^clamp: the tensors are on cpu and/]],
  };
  for (const [code, calls] of Object.entries(refusals)) {
    it(code, () => {
      for (const [call, pattern] of calls) expectThrow(call, code, pattern);
    });
  }

  it("and so does that of item", () =>
    expectRejection(x().item(), "INVALID_SHAPE", /^item: expected a shape of one element, received \[2,3\]/));
});
