#include <cstdlib>

#include "cpu/heads/heads.h"

namespace tenstile::cpu {
namespace {

// Under this, copying rows together costs less than interpreting each alone.
constexpr int64_t kShortestRow = 128;

// The shortest run that is long enough to be a row.
int64_t row_of(const Body& body) {
  int64_t row = body.size;
  const auto consider = [&](const Walk& walk) {
    if (walk.inner().length >= kShortestRow) row = least(row, walk.inner().length);
  };
  consider(body.output.walk);
  for (const Access& load : body.expression.loads) consider(load.walk);
  return row;
}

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
void write_patches(BodyWriter& writer, const Walk& transposed, int64_t size, int64_t steps) {
  constexpr int64_t kPatchRows = 64;
  constexpr int64_t kPage = 4096;
  const int64_t columns = transposed.inner().length;
  // Lines that are whole pages apart compete for the same few places in a cache.
  const int64_t width = transposed.inner().stride * bytes_of(transposed.dtype) % kPage == 0 ? 32 : 128;
  writer.share(size / columns, columns * steps, kPatchRows, [&](int64_t first, int64_t end, int thread) {
    for (int64_t top = first; top < end; top += kPatchRows) {
      for (int64_t column = 0; column < columns; column += width) {
        for (int64_t row = top; row < least(end, top + kPatchRows); ++row) {
          writer.write(row * columns + column, least(width, columns - column), nullptr, thread);
        }
      }
    }
  });
}

}  // namespace

BodyWriter::BodyWriter(const Body& body, const Threads& threads)
    : body_(body),
      threads_(body.output.lookup ? Threads(1) : threads),
      row_(row_of(body)),
      evaluators_(body.expression, body.size, threads_) {
  for (const Step& step : body.expression.steps) {
    if (step.kind == Step::Kind::kHead) head_bytes_ = step.bytes;
  }
}

void BodyWriter::write(int64_t position, int64_t count, const std::byte* head, int thread) {
  Evaluator& evaluator = evaluators_[thread];
  for (int64_t done = 0, left_in_row = row_ - position % row_; done < count;) {
    const int64_t some = least(least(kBlock, left_in_row), count - done);
    std::byte* const destination = body_.output.adjacent(position + done, some);
    const std::byte* values =
        evaluator.evaluate({position + done, some, head + done * head_bytes_, destination});
    if (values != destination) body_.output.write(position + done, some, values);
    done += some;
    left_in_row = left_in_row == some ? row_ : left_in_row - some;
  }
}

void run_kernel(const ElementwiseKernel& kernel, const Threads& threads) {
  const Body& body = kernel.body;
  const int64_t steps = std::ssize(body.expression.steps) + 1;
  BodyWriter writer(body, threads);
  if (const Walk* transposed = find_transposed(body))
    return write_patches(writer, *transposed, body.size, steps);
  writer.share(body.size, steps, kBlock, [&](int64_t first, int64_t end, int thread) {
    writer.write(first, end - first, nullptr, thread);
  });
}

}  // namespace tenstile::cpu
