// Elementwise work that does not walk all of its buffers in the order of their memory.
#include <cstdlib>

#include "cpu/heads/heads.h"
#include "cpu/instruction_set.h"

namespace tenstile::cpu {
namespace {

constexpr int64_t kPatchRows = 64;

// A walk that takes one element from each cache line, and comes back for the next a row later.
bool is_transposed(const Walk& walk) {
  constexpr int64_t kCacheLine = 64;
  const auto in_bytes = [&](const Axis& axis) { return std::abs(axis.stride) * bytes_of(walk.dtype); };
  return walk.rank > 1 && walk.inner().length >= kShortestRow && in_bytes(walk.inner()) >= kCacheLine &&
         in_bytes(walk.axes[walk.rank - 2]) < kCacheLine;
}

const Walk* find_transposed(const Body& body) {
  if (body.output.lookup) return nullptr;
  for (const Access& load : body.expression.loads) {
    if (is_transposed(load.walk)) return &load.walk;
  }
  return is_transposed(body.output.walk) ? &body.output.walk : nullptr;
}

// Goes by patches, so that a line is used up while it is in cache.
void write_patches(const Body& body, const Walk& transposed, const Threads& threads) {
  constexpr int64_t kPage = 4096;
  const int64_t columns = transposed.inner().length;
  // Lines that are whole pages apart compete for the same few places in a cache.
  const int64_t width = transposed.inner().stride * bytes_of(transposed.dtype) % kPage == 0 ? 32 : 128;
  BodyWriter writer(body, threads);
  writer.share(body.size / columns, columns * steps_of(body), kPatchRows,
               [&](int64_t first, int64_t end, int thread) {
                 for (int64_t top = first; top < end; top += kPatchRows) {
                   for (int64_t column = 0; column < columns; column += width) {
                     for (int64_t row = top; row < least(end, top + kPatchRows); ++row) {
                       writer.write(row * columns + column, least(width, columns - column), nullptr, thread);
                     }
                   }
                 }
               });
}

// Whether vectors can be loaded down its columns, and turned in registers.
bool can_be_turned(const Access& load) {
  const Walk& walk = load.walk;
  return is_transposed(walk) && !load.lookup && load.is_verbatim && load.value_bytes() == sizeof(float) &&
         walk.axes[walk.rank - 2].stride == 1 && walk.axes[walk.rank - 2].length >= kWidestVector;
}

// Turns each patch of `source` into rows, which the body then takes as its head.
void write_turned_patches(const Body& body, const Walk& source, const Threads& threads) {
  constexpr int64_t kPatchColumns = 128;
  // A line more than a row, so that rows do not compete for the same few places in a cache.
  constexpr int64_t kStride = kPatchColumns + kWidestVector;
  const int64_t rows = source.axes[source.rank - 2].length, columns = source.inner().length;
  const int64_t bands = divide_up(rows, kPatchRows);
  BodyWriter writer(body, threads);
  const auto write_band = [&](int64_t band, std::byte* patch, int thread) {
    const int64_t top = band % bands * kPatchRows, height = least(kPatchRows, rows - top);
    for (int64_t column = 0; column < columns; column += kPatchColumns) {
      const int64_t corner = (band / bands * rows + top) * columns + column,
                    width = least(kPatchColumns, columns - column);
      active_instruction_set().transpose_elements(source.address(source.run_at(corner).offset),
                                                  source.inner().stride, height, width, patch, kStride);
      for (int64_t row = 0; row < height; ++row)
        writer.write(corner + row * columns, width, patch + row * kStride * sizeof(float), thread);
    }
  };
  writer.share(body.size / (rows * columns) * bands, kPatchRows * columns * steps_of(body), 1,
               [&](int64_t first, int64_t end, int thread) {
                 const host::Block patch(kPatchRows * kStride * sizeof(float));
                 for (int64_t band = first; band < end; ++band) write_band(band, patch.data(), thread);
               });
}

}  // namespace

bool write_if_transposed(const Body& body, const Threads& threads) {
  const Walk* transposed = find_transposed(body);
  if (transposed == nullptr) return false;
  Body with_head = body;
  for (Step& step : with_head.expression.steps) {
    if (step.kind != Step::Kind::kLoad || !can_be_turned(body.expression.loads[step.load])) continue;
    step.kind = Step::Kind::kHead;
    write_turned_patches(with_head, body.expression.loads[step.load].walk, threads);
    return true;
  }
  write_patches(body, *transposed, threads);
  return true;
}

}  // namespace tenstile::cpu
