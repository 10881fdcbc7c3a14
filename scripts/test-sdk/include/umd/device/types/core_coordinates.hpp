#pragma once

#include <umd/device/types/arch.hpp>
#include <umd/device/types/xy_pair.hpp>

namespace tt {

using ChipId = int;
enum class CoreType { WORKER = 12 };

}  // namespace tt
