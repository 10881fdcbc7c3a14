cmake_minimum_required(VERSION 3.18)
project(tenstile CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
find_package(Threads REQUIRED)

# Contraction would make results depend on the compiler's mood; code that wants an FMA asks for one.
add_compile_options(-Wall -Wextra -ffp-contract=off -fno-math-errno)
include_directories(native)
link_libraries(Threads::Threads ${CMAKE_DL_LIBS})

file(GLOB_RECURSE addon_sources CONFIGURE_DEPENDS
  native/addon/*.cpp native/host/*.cpp native/layout/*.cpp native/cpu/*.cpp native/supervisor/*.cpp)
add_library(tenstile MODULE ${addon_sources})
set_target_properties(tenstile PROPERTIES PREFIX "" SUFFIX ".node")
target_include_directories(tenstile SYSTEM PRIVATE ${CMAKE_JS_INC})
target_compile_definitions(tenstile PRIVATE NAPI_VERSION=8 NAPI_CPP_EXCEPTIONS)
