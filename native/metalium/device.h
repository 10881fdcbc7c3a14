// The class `Device`, for the generation of SDK that CMakeLists.txt has found.
#pragma once

#ifdef TENSTILE_MESH_API
#include "metalium/mesh_api.h"
#else
#include "metalium/device_api.h"
#endif
