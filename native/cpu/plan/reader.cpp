#include "cpu/plan/reader.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstring>
#include <numeric>

#include "cpu/instruction_set.h"
#include "host/error.h"

namespace tenstile::cpu {
namespace {

constexpr int64_t kLargestSize = int64_t{1} << 53;
constexpr int64_t kSupplied = -1;
constexpr int64_t kUnused = -2;

template <typename Visit>
void for_each_instruction(const Visit& visit) {
  for (const List<InstructionGroup>& groups :
       {scalar_instructions(), active_instruction_set().instructions}) {
    for (const InstructionGroup& group : groups) {
      for (const Instruction& instruction : group.instructions) visit(instruction, group.compute_type);
    }
  }
}

const std::vector<const Instruction*>& numbered_instructions() {
  static const auto* const numbered = [] {
    std::vector<const Instruction*> all;
    for_each_instruction(
        [&](const Instruction& instruction, const char* /*compute_type*/) { all.push_back(&instruction); });
    return new std::vector(std::move(all));
  }();
  return *numbered;
}

void check_bounds(const Walk& walk, Axis reach) {
  int64_t first = walk.offset;
  int64_t last = walk.offset;
  const auto extend = [&](Axis axis) {
    const int64_t span = times(axis.length - 1, std::abs(axis.stride));
    axis.stride < 0 ? first -= span : last += span;
  };
  for (const Axis axis : std::span(walk.axes, walk.rank)) extend(axis);
  extend(reach);
  require(first >= 0 && last < walk.slot->bytes / bytes_of(walk.dtype), "a view stays inside its buffer");
  const auto address = reinterpret_cast<uintptr_t>(walk.slot->data);
  require(address % least(bytes_of(walk.dtype), walk.dtype == DType::kC64 ? 4 : 8) == 0,
          "a buffer is aligned for its dtype");
}

template <typename T>
void set_constant(Step& step, T value) {
  std::memcpy(step.constant, &value, sizeof value);
  step.bytes = sizeof value;
}

}  // namespace

void require(bool holds, const char* rule) {
  if (!holds)
    throw host::Error("INTERNAL", std::string("The CPU was given a plan that breaks the rule that ") + rule);
}

int64_t times(int64_t a, int64_t b) {
  int64_t product = 0;
  require(!__builtin_mul_overflow(a, b, &product) && product <= kLargestSize, "sizes are at most 2^53");
  return product;
}

// A vector instruction comes after a scalar one of the same name, and so replaces it.
std::vector<std::string> instruction_names() {
  std::vector<std::string> names;
  for_each_instruction([&](const Instruction& instruction, const char* compute_type) {
    names.push_back(std::string(instruction.name) + "." + compute_type);
  });
  return names;
}

std::vector<std::string> fold_names() {
  std::vector<std::string> names;
  for (const Fold& fold : active_instruction_set().folds) names.emplace_back(fold.name);
  return names;
}

PlanReader::PlanReader(std::span<const double> words, std::span<const Slot> buffers, Plan& plan)
    : words_(words), plan_(plan) {
  plan.slots.resize(integer(0, std::ssize(words)));
  temporary_of_.reserve(plan.slots.size());
  for (Slot& slot : plan.slots) {
    slot.bytes = size(0);
    const int64_t buffer = integer(-1, std::ssize(buffers) - 1);
    plan.buffers.push_back(buffer);
    temporary_of_.push_back(buffer < 0 ? kUnused : kSupplied);
    if (buffer < 0) continue;
    require(buffers[buffer].bytes == slot.bytes, "a buffer has its slot's size");
    slot.data = buffers[buffer].data;
  }
}

double PlanReader::number() {
  require(!is_done(), "it is complete");
  const double word = words_.front();
  words_ = words_.subspan(1);
  return word;
}

int64_t PlanReader::integer(int64_t least, int64_t most) {
  const double word = number();
  const bool is_in_range = word >= static_cast<double>(least) && word <= static_cast<double>(most);
  require(is_in_range && static_cast<double>(static_cast<int64_t>(word)) == word,
          "each integer is in its range");
  return static_cast<int64_t>(word);
}

int64_t PlanReader::size(int64_t least) { return integer(least, kLargestSize); }

const Fold& PlanReader::fold() {
  const List<Fold>& folds = active_instruction_set().folds;
  return folds.items[integer(0, folds.count - 1)];
}

const Slot& PlanReader::slot() {
  const int64_t number = integer(0, std::ssize(plan_.slots) - 1);
  const int64_t kernel = std::ssize(plan_.kernels);
  int64_t& temporary = temporary_of_[number];
  if (temporary == kUnused) {
    temporary = std::ssize(plan_.temporaries);
    plan_.temporaries.push_back({&plan_.slots[number], kernel, kernel});
  }
  if (temporary != kSupplied) plan_.temporaries[temporary].last = kernel;
  return plan_.slots[number];
}

Walk PlanReader::walk(int64_t size, Axis reach) {
  Walk walk{
      &slot(), dtype(), integer(-kLargestSize, kLargestSize), static_cast<int>(integer(0, kMaxRank)), {}};
  int64_t elements = 1;
  for (Axis& axis : std::span(walk.axes, walk.rank)) {
    axis = {this->size(0), integer(-kLargestSize, kLargestSize)};
    elements = times(elements, axis.length);
  }
  require(elements == size, "a view has its kernel's size");
  if (size > 0 && reach.length > 0) {
    check_bounds(walk, reach);
  } else {
    // Nothing of it is ever touched.
    walk.offset = 0;
    for (Axis& axis : walk.axes) axis.stride = 0;
  }
  return walk;
}

const Slot& PlanReader::whole(DType dtype, int64_t size) {
  const Slot& result = slot();
  require(result.bytes == times(size, bytes_of(dtype)), "a result fills its buffer");
  check_bounds({&result, dtype, 0, 0, {}}, {size, 1});
  return result;
}

Contiguous PlanReader::contiguous(DType dtype, int64_t size) {
  const Contiguous result{&slot(), dtype, this->size(0)};
  check_bounds({result.slot, dtype, result.offset, 0, {}}, {size, 1});
  return result;
}

Walk PlanReader::shaped(std::span<const int64_t> shape) {
  const Walk result = walk(std::accumulate(shape.begin(), shape.end(), int64_t{1}, times));
  require(std::ranges::equal(std::span(result.axes, result.rank), shape, {}, &Axis::length),
          "an operand has its kernel's shape");
  return result;
}

Walk PlanReader::indices(int64_t count) {
  Walk result = walk(count);
  require(result.dtype == DType::kI32 || result.dtype == DType::kI64, "indices are i32 or i64");
  result.merge_axes();
  return result;
}

Walk PlanReader::lines(int64_t count, int64_t length) {
  const Walk result = walk(times(count, length));
  require(result.rank > 0 && result.inner().length == length, "lines have their kernel's length");
  return result;
}

Walk PlanReader::matrices(const Batches& batches, int64_t rows, int64_t columns) {
  int64_t shape[kMaxRank];
  std::copy_n(batches.shape, batches.rank, shape);
  shape[batches.rank] = rows;
  shape[batches.rank + 1] = columns;
  return shaped(std::span(shape, batches.rank + 2));
}

Access PlanReader::access(int64_t size) {
  const auto kind = static_cast<AccessKind>(integer(0, static_cast<int>(AccessKind::kAccumulating)));
  Access access{};
  if (kind != AccessKind::kStrided) {
    const Axis axis{this->size(0), integer(-kLargestSize, kLargestSize)};
    access.lookup = Lookup{indices(size), axis, kind == AccessKind::kAccumulating};
  }
  access.walk = access.lookup ? walk(size, access.lookup->axis) : walk(size);
  access.walk.merge_axes();
  const DType dtype = access.walk.dtype;
  const bool can_accumulate = dtype == DType::kI64 || dtype == DType::kF64 || dtype == DType::kC128;
  require(!access.lookup || !access.lookup->accumulates || can_accumulate,
          "sums are kept in i64, f64 or c128");
  access.is_verbatim = !is_narrow(dtype);
  return access;
}

// The two numbers are a complex value's parts, or the low and high 32 bits of an integer or a mask.
void PlanReader::read_constant(Step& step) {
  const DType compute_type = dtype();
  if (compute_type >= DType::kF32) {
    const std::complex<double> value{number(), number()};
    if (compute_type == DType::kF32) return set_constant(step, static_cast<float>(value.real()));
    if (compute_type == DType::kF64) return set_constant(step, value.real());
    return compute_type == DType::kC64 ? set_constant(step, std::complex<float>(value))
                                       : set_constant(step, value);
  }
  const auto low = static_cast<uint32_t>(integer(0, UINT32_MAX));
  const auto high = static_cast<uint64_t>(integer(0, UINT32_MAX));
  bytes_of(compute_type) == sizeof high ? set_constant(step, high << 32 | low) : set_constant(step, low);
}

void PlanReader::read_instruction(Step& step, const std::vector<Step>& earlier) {
  step.instruction = numbered_instructions()[integer(0, std::ssize(numbered_instructions()) - 1)];
  step.bytes = step.instruction->result_bytes;
  for (int i = 0; i < kMostOperands && step.instruction->operand_bytes[i] > 0; ++i) {
    step.operands[i] = static_cast<int>(integer(0, std::ssize(earlier) - 1));
    require(earlier[step.operands[i]].bytes == step.instruction->operand_bytes[i],
            "operands are of the right compute type");
  }
}

Step PlanReader::step(Expression& expression, int64_t size, int64_t anchor_bytes) {
  Step step{};
  step.kind = static_cast<Step::Kind>(integer(0, static_cast<int>(Step::Kind::kInstruction)));
  switch (step.kind) {
    case Step::Kind::kLoad:
      step.load = static_cast<int>(expression.loads.size());
      step.bytes = static_cast<int>(expression.loads.emplace_back(access(size)).value_bytes());
      break;
    case Step::Kind::kConstant:
      read_constant(step);
      break;
    case Step::Kind::kAnchor:
      require(anchor_bytes > 0, "only a body that has an anchor reads one");
      step.bytes = static_cast<int>(anchor_bytes);
      break;
    case Step::Kind::kInstruction:
      read_instruction(step, expression.steps);
  }
  return step;
}

Expression PlanReader::expression(int64_t size, int64_t value_bytes, int64_t anchor_bytes) {
  Expression expression;
  const int64_t count = integer(1, least(std::ssize(words_), INT32_MAX));
  expression.steps.reserve(count);
  while (std::ssize(expression.steps) < count)
    expression.steps.push_back(step(expression, size, anchor_bytes));
  require(expression.steps.back().bytes == value_bytes, "an expression's value is of the right compute type");
  expression.assign_blocks();
  return expression;
}

Body PlanReader::body(int64_t size, int64_t anchor_bytes) {
  const Access output = access(size);
  Body body{size, expression(size, output.value_bytes(), anchor_bytes), output};
  if (body.expression.is_only(Step::Kind::kLoad) &&
      body.expression.loads[0].walk.dtype == output.walk.dtype) {
    body.expression.loads[0].is_verbatim = body.output.is_verbatim = true;
  }
  return body;
}

}  // namespace tenstile::cpu
