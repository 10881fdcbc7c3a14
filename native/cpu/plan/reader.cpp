#include "cpu/plan/reader.h"

#include <cmath>
#include <complex>
#include <cstring>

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
      for (const Instruction& instruction : group.instructions) visit(instruction, group.lane);
    }
  }
}

const std::vector<const Instruction*>& numbered_instructions() {
  static const auto* const numbered = [] {
    std::vector<const Instruction*> all;
    for_each_instruction(
        [&](const Instruction& instruction, const char* /*lane*/) { all.push_back(&instruction); });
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
  for_each_instruction([&](const Instruction& instruction, const char* lane) {
    names.push_back(std::string(instruction.name) + "." + lane);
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

Walk PlanReader::matrices(const Batches& batches, int64_t rows, int64_t columns) {
  const Walk result = walk(times(batches.count, times(rows, columns)));
  require(result.rank == batches.rank + 2, "matrices have their kernel's rank");
  for (int axis = 0; axis < result.rank; ++axis) {
    const int64_t side = axis == batches.rank ? rows : columns;
    require(result.axes[axis].length == (axis < batches.rank ? batches.shape[axis] : side),
            "matrices have their kernel's shape");
  }
  return result;
}

Access PlanReader::access(int64_t size) {
  constexpr int64_t kAccumulating = 2;
  Access access{};
  if (const int64_t lookup = integer(0, kAccumulating)) {
    const Axis axis{this->size(0), integer(-kLargestSize, kLargestSize)};
    access.lookup = Lookup{walk(size), axis, lookup == kAccumulating};
    const DType indices = access.lookup->indices.dtype;
    require(indices == DType::kI32 || indices == DType::kI64, "indices are i32 or i64");
    access.lookup->indices.merge_axes();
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
  const DType lane = dtype();
  if (lane >= DType::kF32) {
    const std::complex<double> value{number(), number()};
    if (lane == DType::kF32) return set_constant(step, static_cast<float>(value.real()));
    if (lane == DType::kF64) return set_constant(step, value.real());
    return lane == DType::kC64 ? set_constant(step, std::complex<float>(value)) : set_constant(step, value);
  }
  const auto low = static_cast<uint32_t>(integer(0, UINT32_MAX));
  const auto high = static_cast<uint64_t>(integer(0, UINT32_MAX));
  bytes_of(lane) == sizeof high ? set_constant(step, high << 32 | low) : set_constant(step, low);
}

void PlanReader::read_instruction(Step& step, const std::vector<Step>& earlier) {
  step.instruction = numbered_instructions()[integer(0, std::ssize(numbered_instructions()) - 1)];
  step.bytes = step.instruction->result_bytes;
  for (int i = 0; i < kMostOperands && step.instruction->operand_bytes[i] > 0; ++i) {
    step.operands[i] = static_cast<int>(integer(0, std::ssize(earlier) - 1));
    require(earlier[step.operands[i]].bytes == step.instruction->operand_bytes[i],
            "operands are of the right lane");
  }
}

Step PlanReader::step(Expression& expression, int64_t size, int64_t head_bytes) {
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
    case Step::Kind::kHead:
      require(head_bytes > 0, "only a body that has a head reads one");
      step.bytes = static_cast<int>(head_bytes);
      break;
    case Step::Kind::kInstruction:
      read_instruction(step, expression.steps);
  }
  return step;
}

Expression PlanReader::expression(int64_t size, int64_t value_bytes, int64_t head_bytes) {
  Expression expression;
  const int64_t count = integer(1, least(std::ssize(words_), INT32_MAX));
  expression.steps.reserve(count);
  while (std::ssize(expression.steps) < count) expression.steps.push_back(step(expression, size, head_bytes));
  require(expression.steps.back().bytes == value_bytes, "an expression's value is of the right lane");
  expression.assign_blocks();
  return expression;
}

Body PlanReader::body(int64_t size, int64_t head_bytes) {
  const Access output = access(size);
  Body body{size, expression(size, output.value_bytes(), head_bytes), output};
  if (body.expression.is_only(Step::Kind::kLoad) &&
      body.expression.loads[0].walk.dtype == output.walk.dtype) {
    body.expression.loads[0].is_verbatim = body.output.is_verbatim = true;
  }
  return body;
}

}  // namespace tenstile::cpu
