#include "cpu/interpreter/access.h"

#include <cstring>
#include <string>

#include "cpu/instruction_set.h"
#include "host/error.h"

namespace tenstile::cpu {
namespace {

// Shorter runs cost less element by element.
constexpr int64_t kShortestRun = 8;

bool has_short_runs(const Walk& walk) { return walk.rank > 1 && walk.inner().length < kShortestRun; }

bool goes_by_runs(const Access& access) {
  if (has_short_runs(access.walk)) return false;
  if (!access.lookup) return true;
  const Lookup& lookup = *access.lookup;
  return lookup.indices.inner().stride == 0 && !has_short_runs(lookup.indices) && !lookup.accumulates;
}

// Only for an access that goes by runs.
Walk::Run run_at(const Access& access, int64_t position) {
  const Walk::Run run = access.walk.run_at(position);
  if (!access.lookup) return run;
  const Walk::Run same_index = access.lookup->indices.run_at(position);
  return {run.offset + access.lookup->displacement(same_index.offset), least(run.length, same_index.length)};
}

template <typename Visit>
void for_each_run(const Access& access, int64_t position, int64_t count, const Visit& visit) {
  for (int64_t done = 0; done < count;) {
    const Walk::Run run = run_at(access, position + done);
    const int64_t length = least(run.length, count - done);
    visit(access.walk.address(run.offset), length, done * access.value_bytes());
    done += length;
  }
}

void list_offsets(const Access& access, int64_t position, int64_t count, int64_t* offsets) {
  access.walk.list_offsets(position, count, offsets);
  if (!access.lookup) return;
  int64_t index_offsets[kBlock];
  access.lookup->indices.list_offsets(position, count, index_offsets);
  for (int64_t i = 0; i < count; ++i) offsets[i] += access.lookup->displacement(index_offsets[i]);
}

// Calls `move(element, packed, bytes)` for each element, with a size that the compiler knows.
template <typename Packed, typename Move>
void for_each_element(const Access& access, int64_t position, int64_t count, Packed* packed,
                      const Move& move) {
  int64_t offsets[kBlock];
  list_offsets(access, position, count, offsets);
  std::byte* const data = access.walk.slot->data;
  const auto loop = [&]<int Bytes>() {
    for (int64_t i = 0; i < count; ++i) move(data + offsets[i] * Bytes, packed + i * Bytes, Bytes);
  };
  switch (bytes_of(access.walk.dtype)) {
    case 1:
      return loop.template operator()<1>();
    case 2:
      return loop.template operator()<2>();
    case 4:
      return loop.template operator()<4>();
    case 8:
      return loop.template operator()<8>();
    default:
      return loop.template operator()<16>();
  }
}

// A complex element has two parts.
template <typename Part>
void add_parts(std::byte* element, const std::byte* from, int bytes) {
  for (int at = 0; at < bytes; at += sizeof(Part)) {
    Part sum, term;
    std::memcpy(&sum, element + at, sizeof sum);
    std::memcpy(&term, from + at, sizeof term);
    sum += term;
    std::memcpy(element + at, &sum, sizeof sum);
  }
}

void accumulate(const Access& access, int64_t position, int64_t count, const std::byte* values) {
  const auto add = access.walk.dtype == DType::kI64 ? add_parts<uint64_t> : add_parts<double>;
  for_each_element(access, position, count, values, add);
}

[[noreturn]] void reject_index(int64_t index, int64_t length) {
  throw host::Error("OUT_OF_RANGE", "Index " + std::to_string(index) + " is outside an axis of length " +
                                        std::to_string(length));
}

}  // namespace

void Walk::merge_axes() {
  int kept = 0;
  for (int axis = 0; axis < rank; ++axis) {
    const Axis next = axes[axis];
    if (next.length == 1) continue;
    if (kept > 0 && axes[kept - 1].stride == next.stride * next.length) {
      axes[kept - 1] = {axes[kept - 1].length * next.length, next.stride};
    } else {
      axes[kept++] = next;
    }
  }
  if (kept == 0) axes[kept++] = {1, 0};
  rank = kept;
}

Walk::Run Walk::run_at(int64_t position) const {
  if (rank == 1) return {offset + position * axes[0].stride, axes[0].length - position};
  Run run{offset, inner().length - position % inner().length};
  for (int axis = rank - 1; axis > 0; position /= axes[axis--].length) {
    run.offset += position % axes[axis].length * axes[axis].stride;
  }
  run.offset += position * axes[0].stride;
  return run;
}

void Walk::list_offsets(int64_t position, int64_t count, int64_t* offsets) const {
  int64_t index[kMaxRank];
  int64_t current = offset;
  for (int axis = rank - 1; axis >= 0; position /= axes[axis--].length) {
    index[axis] = position % axes[axis].length;
    current += index[axis] * axes[axis].stride;
  }
  // Short runs carry often, so the axis that they carry into stays in registers too.
  const Axis last = inner();
  const Axis next = rank > 1 ? axes[rank - 2] : Axis{1, 0};
  const int64_t carry = next.stride - last.length * last.stride;
  for (int64_t i = 0, along = index[rank - 1], across = rank > 1 ? index[rank - 2] : 0; i < count; ++i) {
    offsets[i] = current;
    current += last.stride;
    if (++along < last.length) continue;
    along = 0;
    current += carry;
    if (++across < next.length) continue;
    across = 0;
    current -= next.length * next.stride;
    for (int axis = rank - 3; axis >= 0; --axis) {
      current += axes[axis].stride;
      if (++index[axis] < axes[axis].length) break;
      index[axis] = 0;
      current -= axes[axis].length * axes[axis].stride;
    }
  }
}

int64_t Lookup::displacement(int64_t index_offset) const {
  const std::byte* const data = indices.slot->data;
  const int64_t index = indices.dtype == DType::kI32 ? reinterpret_cast<const int32_t*>(data)[index_offset]
                                                     : reinterpret_cast<const int64_t*>(data)[index_offset];
  if (index < -axis.length || index >= axis.length) reject_index(index, axis.length);
  return (index < 0 ? index + axis.length : index) * axis.stride;
}

std::byte* Access::adjacent(int64_t position, int64_t count) const {
  if (!is_verbatim || walk.inner().stride != 1 || (lookup && !goes_by_runs(*this))) return nullptr;
  const Walk::Run run = run_at(*this, position);
  return run.length >= count ? walk.address(run.offset) : nullptr;
}

void Access::read(int64_t position, int64_t count, std::byte* values) const {
  const InstructionSet& simd = active_instruction_set();
  if (goes_by_runs(*this)) {
    return for_each_run(*this, position, count, [&](const std::byte* run, int64_t length, int64_t at) {
      if (is_verbatim)
        return simd.copy_elements(value_bytes(), run, walk.inner().stride, length, values + at, 1);
      simd.read_elements(walk.dtype, run, walk.inner().stride, length, values + at);
    });
  }
  uint16_t narrow[kBlock];
  for_each_element(
      *this, position, count, is_verbatim ? values : reinterpret_cast<std::byte*>(narrow),
      [](const std::byte* element, std::byte* to, int bytes) { std::memmove(to, element, bytes); });
  if (!is_verbatim) simd.read_elements(walk.dtype, narrow, 1, count, values);
}

void Access::write(int64_t position, int64_t count, const std::byte* values) const {
  const InstructionSet& simd = active_instruction_set();
  if (goes_by_runs(*this)) {
    return for_each_run(*this, position, count, [&](std::byte* run, int64_t length, int64_t at) {
      if (is_verbatim)
        return simd.copy_elements(value_bytes(), values + at, 1, length, run, walk.inner().stride);
      simd.write_elements(walk.dtype, values + at, length, run, walk.inner().stride);
    });
  }
  if (lookup && lookup->accumulates) return accumulate(*this, position, count, values);
  uint16_t narrow[kBlock];
  if (!is_verbatim) simd.write_elements(walk.dtype, values, count, narrow, 1);
  for_each_element(
      *this, position, count, is_verbatim ? values : reinterpret_cast<std::byte*>(narrow),
      [](std::byte* element, const std::byte* from, int bytes) { std::memmove(element, from, bytes); });
}

}  // namespace tenstile::cpu
