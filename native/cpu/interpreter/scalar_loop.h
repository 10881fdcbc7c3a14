// Makes instructions of lambdas on single values.
#pragma once

#include <complex>
#include <cstring>
#include <type_traits>
#include <utility>

#include "cpu/interpreter/instruction.h"

namespace tenstile::cpu::scalar::ops {

using Complex64 = std::complex<float>;

// In a block a bool is a mask of 32 bits.
template <typename T>
using InBlock = std::conditional_t<std::is_same_v<T, bool>, int32_t, T>;

template <typename T>
T get(const std::byte* block, int64_t i) {
  InBlock<T> value;
  std::memcpy(&value, block + i * sizeof value, sizeof value);
  return static_cast<T>(value);
}

template <typename T>
void put(std::byte* block, int64_t i, T result) {
  InBlock<T> value = result;
  if constexpr (std::is_same_v<T, bool>) value = -value;
  std::memcpy(block + i * sizeof value, &value, sizeof value);
}

template <typename Function, typename Result, typename... Operands>
struct Loop {
  template <size_t... Index>
  static void over(std::byte* result, const Arguments& arguments, int64_t count) {
    const std::byte* const sources[] = {arguments.operands[Index]...};
    for (int64_t i = 0; i < count; ++i) put(result, i, Function{}(get<Operands>(sources[Index], i)...));
  }

  template <size_t... Index>
  static constexpr Instruction named(const char* name, std::index_sequence<Index...> /*operands*/) {
    return {name, over<Index...>, sizeof(InBlock<Result>), {sizeof(InBlock<Operands>)...}};
  }
};

template <typename Function, typename Result, typename... Operands>
constexpr Instruction from_signature(const char* name, Result (Function::* /*call*/)(Operands...) const) {
  return Loop<Function, Result, Operands...>::named(name, std::index_sequence_for<Operands...>{});
}

// An instruction from a lambda on single values.
template <typename Function>
constexpr Instruction pointwise(const char* name, Function /*function*/) {
  return from_signature(name, &Function::operator());
}

}  // namespace tenstile::cpu::scalar::ops
