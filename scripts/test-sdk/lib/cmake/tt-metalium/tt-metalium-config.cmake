# What Tenstorrent's tt-metalium-dev package would declare, for the libraries as they lie in the ttnn wheel.
get_filename_component(prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(libraries "${prefix}/libexec/tt-metalium/build/lib")

add_library(TT::Metalium INTERFACE IMPORTED)
target_include_directories(TT::Metalium INTERFACE "${prefix}/include" "${prefix}/conda/include")
target_compile_definitions(TT::Metalium INTERFACE FMT_HEADER_ONLY)
target_link_libraries(TT::Metalium INTERFACE
  "${libraries}/libtt_metal.so" "${libraries}/libtt_stl.so" "${libraries}/libtt-umd.so")
