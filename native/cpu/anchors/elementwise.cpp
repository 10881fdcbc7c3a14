#include "cpu/anchors/anchors.h"

namespace tenstile::cpu {
namespace {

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

}  // namespace

BodyWriter::BodyWriter(const Body& body, const Threads& threads)
    : body_(body),
      threads_(body.output.lookup ? Threads(1) : threads),
      row_(row_of(body)),
      evaluators_(body.expression, body.size, threads_) {
  for (const Step& step : body.expression.steps) {
    if (step.kind == Step::Kind::kAnchor) anchor_bytes_ = step.bytes;
  }
}

void BodyWriter::write(int64_t position, int64_t count, const std::byte* anchor, int thread, int64_t lead) {
  Evaluator& evaluator = evaluators_[thread];
  for (int64_t done = 0, left_in_row = row_ - position % row_; done < count;) {
    const int64_t some = least(least(kBlock, left_in_row), count - done);
    std::byte* const destination = body_.output.adjacent(position + done, some);
    const std::byte* values =
        evaluator.evaluate({position + done, some, anchor + done * anchor_bytes_, destination, lead});
    if (values != destination) body_.output.write(position + done, some, values);
    done += some;
    left_in_row = left_in_row == some ? row_ : left_in_row - some;
  }
}

void run_kernel(const ElementwiseKernel& kernel, const Threads& threads) {
  const Body& body = kernel.body;
  if (write_if_transposed(body, threads)) return;
  BodyWriter writer(body, threads);
  writer.share(body.size, steps_of(body), kBlock, [&](int64_t first, int64_t end, int thread) {
    writer.write(first, end - first, nullptr, thread);
  });
}

}  // namespace tenstile::cpu
