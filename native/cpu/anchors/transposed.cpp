// Elementwise work that does not walk all of its buffers in the order of their memory.
#include <cstdlib>

#include "cpu/anchors/anchors.h"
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

// Whether its columns lie in the order of memory, in matrices that are large enough to go one by one.
bool can_be_turned(const Access& load) {
  constexpr int64_t kSmallestMatrix = 64;
  const Walk& walk = load.walk;
  if (load.lookup || walk.rank == 1) return false;
  const Axis &down = walk.axes[walk.rank - 2], &across = walk.inner();
  return down.stride == 1 && std::abs(across.stride) > 1 && down.length * across.length >= kSmallestMatrix;
}

// Turns each patch of an operand into rows, which the body then takes as its anchor.
class Turner {
 public:
  Turner(const Body& body, const Access& source, const Threads& threads)
      : body_(body), source_(source), writer_(body, threads) {}

  void run() {
    const int64_t patches = body_.size / (rows_ * columns_) * bands_ * strips_;
    writer_.share(patches, height_ * width_ * steps_of(body_), 1,
                  [&](int64_t first, int64_t end, int thread) {
                    const int64_t elements = round_up(height_ * stride_, kWidestVector);
                    const host::Block room(2 * elements * value_bytes_);
                    for (int64_t patch = first; patch < end; ++patch)
                      write(patch, room.data(), room.data() + elements * value_bytes_, thread);
                  });
  }

 private:
  static constexpr int64_t kPatchColumns = 128;
  // A patch with one short side is longer on the other, to hold about this many elements.
  static constexpr int64_t kLeastElements = 2048;

  static int64_t side_beside(int64_t other, int64_t usual) {
    return round_up(divide_up(kLeastElements, other), usual);
  }

  void write(int64_t patch, std::byte* turned, std::byte* widened, int thread) {
    const InstructionSet& simd = active_instruction_set();
    const Walk& walk = source_.walk;
    const int64_t band = patch / strips_, top = band % bands_ * height_, left = patch % strips_ * width_;
    const int64_t corner = (band / bands_ * rows_ + top) * columns_ + left;
    const int64_t height = least(height_, rows_ - top), width = least(width_, columns_ - left);
    const auto turn = [&](std::byte* to, int64_t stride) {
      simd.transpose_elements(bytes_of(walk.dtype), walk.address(walk.run_at(corner).offset),
                              walk.inner().stride, height, width, to, stride);
    };
    const int64_t span = (height - 1) * columns_ + width;
    std::byte* const output = is_direct_ ? body_.output.adjacent(corner, span) : nullptr;
    if (output != nullptr) return turn(output, columns_);
    turn(turned, stride_);
    const auto write_run = [&](int64_t row, int64_t count) {
      const std::byte* values = turned + row * stride_ * bytes_of(walk.dtype);
      if (!source_.is_verbatim) simd.read_elements(walk.dtype, values, 1, count, widened);
      writer_.write(corner + row * columns_, count, source_.is_verbatim ? values : widened, thread);
    };
    if (strips_ == 1) return write_run(0, height * width);
    for (int64_t row = 0; row < height; ++row) write_run(row, width);
  }

  const Body& body_;
  const Access& source_;
  BodyWriter writer_;

  const int64_t value_bytes_ = source_.value_bytes();
  const int64_t rows_ = source_.walk.axes[source_.walk.rank - 2].length,
                columns_ = source_.walk.inner().length;
  const int64_t height_ = least(rows_, side_beside(columns_, kPatchRows));
  const int64_t width_ = least(columns_, side_beside(rows_, kPatchColumns));
  const int64_t bands_ = divide_up(rows_, height_), strips_ = divide_up(columns_, width_);
  // Whole rows follow on, and are written as one run. Parts of rows are a line further apart than they are
  // long, so that they do not compete for the same few places in a cache.
  const int64_t stride_ = strips_ == 1 ? width_ : width_ + kWidestVector;
  // A plain copy needs no patch in between, unless it would write to too many places at once.
  const bool is_direct_ = body_.expression.is_only(Step::Kind::kAnchor) && source_.is_verbatim &&
                          (strips_ == 1 || rows_ < kWidestVector);
};

}  // namespace

bool write_if_transposed(const Body& body, const Threads& threads) {
  if (body.output.lookup) return false;
  const std::vector<Step>& steps = body.expression.steps;
  for (size_t step = 0; step < steps.size(); ++step) {
    if (steps[step].kind != Step::Kind::kLoad) continue;
    const Access& load = body.expression.loads[steps[step].load];
    if (!can_be_turned(load)) continue;
    Body with_anchor = body;
    with_anchor.expression.steps[step].kind = Step::Kind::kAnchor;
    with_anchor.expression.steps[step].bytes = static_cast<int>(load.value_bytes());
    Turner(with_anchor, load, threads).run();
    return true;
  }
  const Walk* transposed = find_transposed(body);
  if (transposed != nullptr) write_patches(body, *transposed, threads);
  return transposed != nullptr;
}

}  // namespace tenstile::cpu
