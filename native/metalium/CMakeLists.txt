# The worker that drives TT-Metalium. `tenstile sdk` builds it against the SDK that it finds.
cmake_minimum_required(VERSION 3.18)
project(tenstile-metalium C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
find_package(Threads REQUIRED)
find_package(TT-Metalium REQUIRED)

file(GLOB sources *.cpp ../worker/*.cpp)
add_executable(tenstile-metalium ${sources})
target_include_directories(tenstile-metalium PRIVATE ..)
target_compile_options(tenstile-metalium PRIVATE -O1 -Wall -Wextra)
target_compile_definitions(tenstile-metalium PRIVATE TENSTILE_SDK_VERSION="${SDK_VERSION}")
target_link_libraries(tenstile-metalium PRIVATE TT::Metalium Threads::Threads ${CMAKE_DL_LIBS})
