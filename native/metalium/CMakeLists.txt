# The worker that drives TT-Metalium. `tenstile sdk` builds it against the SDK that it finds.
cmake_minimum_required(VERSION 3.18)
project(tenstile-metalium C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
find_package(Threads REQUIRED)
find_package(TT-Metalium REQUIRED)

file(GLOB worker_sources ../worker/*.cpp)
add_executable(tenstile-metalium main.cpp ${worker_sources})
target_include_directories(tenstile-metalium PRIVATE ..)
target_compile_options(tenstile-metalium PRIVATE -O1 -Wall -Wextra)
target_compile_definitions(tenstile-metalium PRIVATE TENSTILE_SDK_VERSION="${SDK_VERSION}")
target_link_libraries(tenstile-metalium PRIVATE TT::Metalium Threads::Threads)

# An SDK from conda needs the newer C++ library that lies beside it.
find_file(sdk_libstdcxx libstdc++.so.6 PATHS "${TT-Metalium_DIR}/../.." NO_DEFAULT_PATH)
if(sdk_libstdcxx)
  target_link_libraries(tenstile-metalium PRIVATE ${sdk_libstdcxx})
endif()

# The Mesh API replaced EnqueueProgram. The SDKs that have that also need a bridge to reach ttsim.
find_file(host_api tt-metalium/host_api.hpp HINTS "${TT-Metalium_DIR}/../../../include")
if(NOT host_api)
  message(FATAL_ERROR "TT-Metalium's host headers are missing. Install its tt-metalium-dev package.")
endif()
file(STRINGS "${host_api}" has_device_api REGEX "^void EnqueueProgram[(]")
if(has_device_api)
  find_package(nng REQUIRED)
  target_sources(tenstile-metalium PRIVATE bridge.cpp ttsim.cpp)
  target_link_libraries(tenstile-metalium PRIVATE nng::nng ${CMAKE_DL_LIBS})
  target_compile_options(tenstile-metalium PRIVATE "SHELL:-idirafter \"${CMAKE_CURRENT_SOURCE_DIR}/missing\"")
else()
  target_compile_definitions(tenstile-metalium PRIVATE TENSTILE_MESH_API)
endif()
