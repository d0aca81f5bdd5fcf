cmake_minimum_required(VERSION 3.22)
file(STRINGS pyproject.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS pyproject.toml)
project(schuss VERSION ${version} LANGUAGES C CXX
        DESCRIPTION "Stochastic gradient descent, fast, on ordinary CPUs")

option(SCHUSS_TESTS "Build the tests and benchmarks" OFF)
option(SCHUSS_FUZZ "Build the fuzzers, which need Clang" OFF)
option(SCHUSS_PYTHON "Build the Python package, for the interpreter in Python_EXECUTABLE" OFF)
option(SCHUSS_SBML "Read SBML, through a libSBML that is loaded on demand" ON)
option(SCHUSS_UNITY "Compile each folder as one file, which halves the time of a first build" ON)
option(SCHUSS_WERROR "Treat compiler warnings as errors" OFF)
include(CMakeDependentOption)
cmake_dependent_option(SCHUSS_MPI "Let the program train across machines with MPI" ON
                       "NOT SKBUILD" OFF)  # A wheel needs no MPI.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_program(CMAKE_CXX_COMPILER_LAUNCHER ccache)
if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "")
endif()

# Options are aggregates whose fields have defaults, so leaving some out is the intended use.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -fno-math-errno
                    $<$<BOOL:${SCHUSS_WERROR}>:-Werror>)
# GCC 12 reports overlaps that cannot happen inside std::string's operator+ (GCC bug 105329).
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)

include(cmake/dependencies.cmake)
set(CMAKE_UNITY_BUILD ${SCHUSS_UNITY})  # Only now, since fetched libraries may not allow it.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
add_subdirectory(src)
add_subdirectory(cli)
if(SCHUSS_MPI)
  include(cmake/mpi.cmake)
endif()
if(SCHUSS_PYTHON)
  add_subdirectory(python)
endif()
if(NOT SKBUILD)
  include(cmake/install.cmake)
endif()
if(SCHUSS_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
endif()
if(SCHUSS_FUZZ)
  add_subdirectory(fuzz)
endif()
