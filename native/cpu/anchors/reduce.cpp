#include "cpu/anchors/anchors.h"

namespace tenstile::cpu {
namespace {

// How many rows of this length are evaluated together. Whole vectors of them can be read where they lie.
int64_t rows_in_a_block(int64_t length) {
  const int64_t fitting = most(1, kBlock / length);
  return fitting < kWidestVector ? fitting : fitting / kWidestVector * kWidestVector;
}

// Results are made a chunk at a time. Where there are few chunks, the folded axis is cut into segments too.
// The cuts depend on the shape alone, so the order of a sum is the same on any number of threads.
class Reduction {
 public:
  Reduction(const ReduceKernel& kernel, const Threads& threads)
      : kernel_(kernel),
        fold_(*kernel.fold),
        writer_(kernel.body, threads),
        inputs_(kernel.input, kernel.body.size * kernel.length, writer_.threads()) {}

  void run() {
    const int64_t steps = width_ * segment_length_ * std::ssize(kernel_.input.steps);
    if (segments_ > 1) return run_in_segments(steps);
    const host::Block scratch(writer_.threads().count() * 2 * plane_bytes_);
    writer_.share(chunks_, steps, 1, [&](int64_t first, int64_t end, int thread) {
      for (int64_t chunk = first; chunk < end; ++chunk) {
        fold_segment(partials_in(scratch, thread), chunk_at(chunk), 0, thread);
        finish(partials_in(scratch, thread), chunk_at(chunk), thread);
      }
    });
  }

 private:
  static constexpr int64_t kElementsPerSegment = 1 << 16;
  static constexpr int64_t kEnoughTasks = 128;

  // Adjacent results.
  struct Chunk {
    int64_t first, count;
  };

  Chunk chunk_at(int64_t chunk) const {
    const int64_t along = chunk % chunks_per_run_ * width_;
    return {chunk / chunks_per_run_ * run_ + along, least(width_, run_ - along)};
  }

  Partials partials_in(const host::Block& block, int64_t place) const {
    return {block.data() + 2 * place * plane_bytes_, block.data() + (2 * place + 1) * plane_bytes_};
  }

  void run_in_segments(int64_t steps) {
    const host::Block saved(chunks_ * segments_ * 2 * plane_bytes_);
    writer_.share(chunks_ * segments_, steps, 1, [&](int64_t first, int64_t end, int thread) {
      for (int64_t i = first; i < end; ++i)
        fold_segment(partials_in(saved, i), chunk_at(i / segments_), i % segments_, thread);
    });
    for (int64_t chunk = 0; chunk < chunks_; ++chunk) {
      const Partials total = partials_in(saved, chunk * segments_);
      for (int64_t segment = 1; segment < segments_; ++segment) {
        fold_.merge(total, chunk_at(chunk).count, partials_in(saved, chunk * segments_ + segment));
      }
      finish(total, chunk_at(chunk), 0);
    }
  }

  void fold_segment(Partials partials, Chunk chunk, int64_t segment, int thread) {
    const int64_t begin = segment * segment_length_;
    const int64_t end = least(kernel_.length, begin + segment_length_);
    fold_.start(partials, chunk.count);
    if (by_rows_) return fold_rows(partials, chunk, begin, end, inputs_[thread]);
    fold_columns(partials, chunk, begin, end, inputs_[thread]);
  }

  // Short rows share a block, and a long one takes several.
  void fold_rows(Partials partials, Chunk chunk, int64_t begin, int64_t end, Evaluator& input) const {
    const int64_t together = rows_in_a_block(kernel_.length);
    for (int64_t row = 0; row < chunk.count; row += together) {
      const int64_t rows = least(together, chunk.count - row);
      const Partials these{partials.values + row * fold_.bytes, partials.extras + row * fold_.bytes};
      for (int64_t at = begin; at < end; at += kBlock) {
        const int64_t length = least(kBlock, end - at);
        fold_.across(these, rows, input.evaluate({(chunk.first + row) * kernel_.length + at, rows * length}),
                     length, at);
      }
    }
  }

  void fold_columns(Partials partials, Chunk chunk, int64_t begin, int64_t end, Evaluator& input) const {
    const int64_t top = chunk.first / run_ * kernel_.length * run_ + chunk.first % run_;
    const int64_t together = rows_in_a_block(run_);
    for (int64_t at = begin; at < end; at += together) {
      const int64_t rows = least(together, end - at);
      fold_.down(partials, chunk.count,
                 input.evaluate({.position = top + at * run_, .count = rows * chunk.count, .lead = run_}),
                 rows, at);
    }
  }

  void finish(Partials partials, Chunk chunk, int thread) {
    fold_.finish(partials, chunk.count);
    writer_.write(chunk.first, chunk.count, partials.values, thread);
  }

  const ReduceKernel& kernel_;
  const Fold& fold_;
  BodyWriter writer_;
  Evaluators inputs_;

  const bool by_rows_ = kernel_.inner == 1;
  // No chunk crosses the end of a run of results.
  const int64_t run_ = by_rows_ ? kernel_.outer : kernel_.inner;
  const int64_t width_ =
      least(least(run_, kBlock), by_rows_ ? most(1, kElementsPerSegment / kernel_.length) : kBlock);
  const int64_t chunks_per_run_ = divide_up(run_, width_);
  const int64_t chunks_ = kernel_.body.size / run_ * chunks_per_run_;
  const int64_t segment_length_ = least(
      kernel_.length,
      round_up(most(kElementsPerSegment / width_, kernel_.length / divide_up(kEnoughTasks, chunks_) + 1),
               kBlock));
  const int64_t segments_ = divide_up(kernel_.length, segment_length_);
  const int64_t plane_bytes_ = round_up(width_, kWidestVector) * fold_.bytes;
};

}  // namespace

void run_kernel(const ReduceKernel& kernel, const Threads& threads) { Reduction(kernel, threads).run(); }

}  // namespace tenstile::cpu
