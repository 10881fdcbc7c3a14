# The emulator's worker process. Kernels are loaded into it, and call the functions that it exports.
file(GLOB_RECURSE emulator_sources CONFIGURE_DEPENDS *.cpp ../worker/*.cpp)
add_executable(tenstile-emulator ${emulator_sources})
set_target_properties(tenstile-emulator PROPERTIES
  ENABLE_EXPORTS ON CXX_VISIBILITY_PRESET default RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/Release")
target_include_directories(tenstile-emulator PRIVATE include)
target_compile_options(tenstile-emulator PRIVATE -Wno-psabi)
