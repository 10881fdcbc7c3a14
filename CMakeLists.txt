# binding.gyp builds the same where there is no CMake: a change of flags belongs in both.
cmake_minimum_required(VERSION 3.18)
project(tenstile CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
find_package(Threads REQUIRED)

set(TENSTILE_BUILD_ISA "$ENV{TENSTILE_BUILD_ISA}" CACHE STRING "The one instruction set to build, in place of all")
option(TENSTILE_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
if(TENSTILE_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all")
  add_compile_definitions(TENSTILE_SANITIZE _GLIBCXX_ASSERTIONS)
endif()

# Contraction would make results depend on the compiler's mood; code that wants an FMA asks for one.
add_compile_options(-Wall -Wextra -ffp-contract=off -fno-math-errno)
include_directories(native)
link_libraries(Threads::Threads ${CMAKE_DL_LIBS})

file(GLOB_RECURSE addon_sources CONFIGURE_DEPENDS
  native/addon/*.cpp native/host/*.cpp native/layout/*.cpp native/cpu/*.cpp native/supervisor/*.cpp)
set(simd_sources ${addon_sources})
list(FILTER simd_sources INCLUDE REGEX "[.]simd[.]cpp$")
list(FILTER addon_sources EXCLUDE REGEX "[.]simd[.]cpp$")
add_library(tenstile MODULE ${addon_sources})
set_target_properties(tenstile PROPERTIES PREFIX "" SUFFIX ".node")
target_include_directories(tenstile SYSTEM PRIVATE ${CMAKE_JS_INC})
target_compile_definitions(tenstile PRIVATE NAPI_VERSION=8 NAPI_CPP_EXCEPTIONS
  NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS)
# The pool's threads outlive a worker thread that was the last to use the addon.
target_link_options(tenstile PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:-z,nodelete>)

# Builds every *.simd.cpp for one instruction set. See native/cpu/simd.h.
function(add_instruction_set name)
  if(TENSTILE_BUILD_ISA AND NOT name STREQUAL TENSTILE_BUILD_ISA)
    return()
  endif()
  string(TOUPPER ${name} upper)
  add_library(${name} OBJECT ${simd_sources})
  target_compile_definitions(${name} PRIVATE TENSTILE_ISA=${name} TENSTILE_${upper})
  target_compile_options(${name} PRIVATE -Wno-psabi ${ARGN})
  target_compile_definitions(tenstile PRIVATE TENSTILE_WITH_${upper})
  target_link_libraries(tenstile PRIVATE ${name})
endfunction()

add_instruction_set(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_instruction_set(avx2 -mavx2 -mfma -mf16c)
  # GCC 12 warns of the undefined vectors inside its own AVX-512 header.
  add_instruction_set(avx512 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma -mf16c
    -Wno-uninitialized $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  add_instruction_set(neon)
endif()

# The emulator needs a low address space and ELF libraries.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_subdirectory(native/emulator)
  if(TENSTILE_SANITIZE)
    # With any sanitizer on, GCC has its own declarations of the hooks that this file defines.
    set_source_files_properties(native/emulator/api/pointers.cpp TARGET_DIRECTORY tenstile-emulator
      PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
  endif()
endif()
