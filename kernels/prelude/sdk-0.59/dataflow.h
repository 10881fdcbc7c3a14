// The data-movement API of TT-Metalium 0.59.
#pragma once

#include <cstdint>

#include "dataflow_api.h"
