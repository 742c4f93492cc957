cmake_minimum_required(VERSION 3.21)
project(mpirepro VERSION 0.1.0 LANGUAGES C CXX)

option(MPIREPRO_WERROR "Treat warnings as errors" OFF)
option(MPIREPRO_SANITIZE "Build our own code under ASan and UBSan" OFF)
option(MPIREPRO_TESTS "Build the tests" OFF)
option(MPIREPRO_BENCH "Build the benchmarks" OFF)
option(MPIREPRO_PORTABLE "Link every library but glibc statically" $ENV{MPIREPRO_PORTABLE})
option(MPIREPRO_FUZZ "Link libFuzzer, if clang has it" ON)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# A new user waits for the build, and -Og compiles fastest. The rooms that need more ask for it.
string(REPLACE -O3 -Og CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_C_STANDARD 99)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)  # rooms compile side by side
# One translation unit a room builds several times faster from clean.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Build each target as one translation unit")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-missing-field-initializers
                    $<$<BOOL:${MPIREPRO_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict)  # gcc 12 raises it falsely on "text" + std::string
endif()
if(MPIREPRO_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

set(fmt_library fmt::fmt)
# What goes into a rank may meet another C++ library there, so our copy stays unseen.
set(static_cxx_library -static-libstdc++ -static-libgcc -Wl,--exclude-libs,libstdc++.a)
if(MPIREPRO_PORTABLE)
  set(fmt_library fmt::fmt-header-only)
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a .so)  # for zlib
  # Not for the tests and benchmarks: their libraries bring the shared one, and the two would clash.
  set(product_link_options ${static_cxx_library})
endif()

find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)  # only its header is used

# The build tree has the installed layout, because the command finds its helpers from its own path.
set(helper_folder lib/mpirepro)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

enable_testing()
# make builds these folders in order. The slowest come first, so that no core is idle at the end.
add_subdirectory(fuzz)
add_subdirectory(repro)
add_subdirectory(lib rooms)
add_subdirectory(package)
if(MPIREPRO_BENCH)
  add_subdirectory(bench)
endif()
if(MPIREPRO_TESTS)
  if(MPIREPRO_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    add_subdirectory(fuzz/parsers)
  endif()
  add_subdirectory(tests)
  include(ci/list-targets.cmake)
endif()
