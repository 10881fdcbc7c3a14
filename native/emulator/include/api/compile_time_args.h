#pragma once

#include <cstdint>

#ifndef KERNEL_COMPILE_TIME_ARGS
#define KERNEL_COMPILE_TIME_ARGS
#endif

template <uint32_t... kValues>
struct CompileTimeArguments {
  template <uint32_t kIndex>
  static constexpr uint32_t at() {
    static_assert(kIndex < sizeof...(kValues),
                  "The kernel reads more compile-time arguments than it is given");
    constexpr uint32_t kList[] = {kValues..., 0};
    return kList[kIndex];
  }
};

#define get_compile_time_arg_val(index) (CompileTimeArguments<KERNEL_COMPILE_TIME_ARGS>::at<(index)>())
