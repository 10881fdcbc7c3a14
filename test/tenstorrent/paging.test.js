// Whether a view moves in plain loops is decided from its strides. Here each element of such a view is looked up.
import { expect } from "chai";
import fc from "fast-check";
import { pagingOf } from "#lib/backends/tenstorrent/lower/paging.js";
import { storageOf } from "#lib/backends/tenstorrent/storage.js";
import { sizeOf } from "#lib/ir/shape.js";
import { contiguousView, liesInside, positionsOf } from "#lib/ir/view.js";
import { coordinatesOf, offsetIn } from "./kernels.js";

const LENGTHS = [1, 2, 16, 20, 32, 33, 48, 64, 70, 96];

const shapes = fc
  .tuple(
    fc.array(fc.constantFrom(1, 2, 3), { maxLength: 1 }),
    fc.array(fc.constantFrom(...LENGTHS), { minLength: 1, maxLength: 2 }),
  )
  .map((parts) => parts.flat());

/** Views whose strides are those that often line up with a buffer's pages. */
const accesses = fc.tuple(shapes, shapes, fc.constantFrom("f32", "bf16")).chain(([stored, shape, dtype]) => {
  const { rows, columns } = storageOf({ dtype, shape: stored });
  const distances = fc.constantFrom(0, 32, -32, columns, -columns, 2 * columns, 32 * columns, rows * columns);
  const strideAt = (axis) => {
    const usual = [1, columns][shape.length - 1 - axis];
    return usual
      ? fc.oneof({ arbitrary: fc.constant(usual), weight: 6 }, fc.constant(0), distances)
      : distances;
  };
  return fc
    .tuple(fc.tuple(...shape.map((_, axis) => strideAt(axis))), fc.oneof(fc.constant(0), distances))
    .map(([strides, offset]) => ({
      slot: 0,
      buffer: { dtype, shape: stored },
      view: { shape, strides, offset },
    }));
});

/** As paging counts: 1,024 for each page, and 32 for each row of one. */
function storedPosition(element, { rows, columns }) {
  const [line, column] = [Math.floor(element / columns), element % columns];
  const [matrix, row] = [Math.floor(line / rows), line % rows];
  const page = (matrix * Math.ceil(rows / 32) + (row >> 5)) * Math.ceil(columns / 32) + (column >> 5);
  return page * 1024 + (row % 32) * 32 + (column % 32);
}

function expectTrue(access, use, paging) {
  const { buffer, view } = access;
  const storage = storageOf(buffer);
  const bytes = buffer.dtype === "f32" ? 4 : 2;
  const strides = paging.strides.slice(-view.shape.length);
  const moved = new Set();
  for (const at of coordinatesOf(view.shape)) {
    const inTile = (axis) => (at.length < -axis || view.strides.at(axis) === 0 ? 0 : at.at(axis) % 32);
    const corner = at.map((index, axis) => (axis < at.length - 2 ? index : index - (index % 32)));
    const first = offsetIn({ offset: paging.offset, strides }, corner);
    if (first + 32 * inTile(-2) + inTile(-1) !== storedPosition(offsetIn(view, at), storage))
      expect.fail(`element ${at} is elsewhere`);
    moved.add(first);
  }
  if (use === "read") return;
  const own = new Set(positionsOf(view));
  const isMoved = (position) => {
    const [row, column] = [(position >> 5) % 32, position % 32];
    const isOneRow = paging.pieceBytes === 16 * bytes;
    const offset =
      bytes * (((row >> 4) * 2 + (column >> 4)) * 256 + (isOneRow ? 0 : row % 16) * 16) -
      (isOneRow ? bytes * (row >> 4) * 512 : 0);
    const isInPiece = [0, paging.secondPiece].some(
      (start) => offset >= start && offset < start + paging.pieceBytes,
    );
    return isInPiece && moved.has(position - (position % (isOneRow ? 32 : 1024)));
  };
  for (const element of positionsOf(contiguousView([sizeOf(buffer.shape)])))
    if (!own.has(element) && isMoved(storedPosition(element, storage)))
      expect.fail(`element ${element} is overwritten`);
}

describe("a paged view", () => {
  it("finds each of its elements, and overwrites no other", () => {
    let paged = 0;
    const isTrue = (access, use) => {
      const isWritable = access.view.strides.every(
        (stride, axis) => stride !== 0 || access.view.shape[axis] === 1,
      );
      const paging =
        liesInside(access.view, access.buffer.shape) &&
        (use === "read" || isWritable) &&
        pagingOf(access, use);
      if (!paging) return;
      paged++;
      expectTrue(access, use, paging);
    };
    fc.assert(fc.property(accesses, fc.constantFrom("read", "write"), isTrue), {
      seed: 1,
      numRuns: Number(process.env.TENSTILE_TEST_RUNS ?? 15_000),
    });
    expect(paged).to.be.above(1000);
  });
});
