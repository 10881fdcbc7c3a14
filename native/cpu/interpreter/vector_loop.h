// Makes instructions of lambdas on vectors.
#pragma once

#include <utility>

#include "cpu/interpreter/instruction.h"
#include "cpu/simd.h"

namespace tenstile::cpu::TENSTILE_ISA::ops {

template <int Lanes, bool Prefetches, typename Function, typename Result, typename... Operands>
struct Loop {
  template <size_t... Index>
  [[gnu::flatten]] static void over(std::byte* result, const Arguments& arguments, int64_t count) {
    const std::byte* const sources[] = {arguments.operands[Index]...};
    const auto [first, second] = arguments.upcoming;
    for (int64_t i = 0; i < count; i += Lanes) {
      if constexpr (Prefetches) {
        __builtin_prefetch(first + i * sizeof(float));
        __builtin_prefetch(second + i * sizeof(float));
      }
      store(result + i * (sizeof(Result) / Lanes),
            Function{}(load<Operands>(sources[Index] + i * (sizeof(Operands) / Lanes))...));
    }
  }

  template <size_t... Index>
  static constexpr Instruction named(const char* name, std::index_sequence<Index...> /*operands*/) {
    return {name, over<Index...>, sizeof(Result) / Lanes, {sizeof(Operands) / Lanes...}, Prefetches};
  }
};

template <int Lanes, bool Prefetches, typename Function, typename Result, typename... Operands>
constexpr Instruction from_signature(const char* name, Result (Function::* /*call*/)(Operands...) const) {
  return Loop<Lanes, Prefetches, Function, Result, Operands...>::named(
      name, std::index_sequence_for<Operands...>{});
}

// An instruction from a lambda on vectors.
template <int Lanes = kLanes, typename Function>
constexpr Instruction lanewise(const char* name, Function /*function*/) {
  return from_signature<Lanes, false>(name, &Function::operator());
}

// The same for one that takes long enough to hide the prefetching of the next block.
template <typename Function>
constexpr Instruction slow(const char* name, Function /*function*/) {
  return from_signature<kLanes, true>(name, &Function::operator());
}

}  // namespace tenstile::cpu::TENSTILE_ISA::ops
