file(GLOB_RECURSE sources CONFIGURE_DEPENDS schuss/*.cpp)
add_library(schuss STATIC ${sources})
add_library(schuss::schuss ALIAS schuss)

target_include_directories(schuss PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_compile_features(schuss PUBLIC cxx_std_20)
target_include_directories(schuss SYSTEM PRIVATE
  ${CURL_INCLUDE_DIRS} ${JPEG_INCLUDE_DIRS})
target_compile_definitions(schuss PUBLIC SCHUSS_VERSION="${PROJECT_VERSION}")
target_link_libraries(schuss
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE Eigen3::Eigen FastFloat::fast_float PkgConfig::isal PkgConfig::xxhash
          PkgConfig::md simdjson::simdjson PkgConfig::utf8proc
          headers::highway headers::protozero headers::random123 ${CMAKE_DL_LIBS})

# A unity build compiles each folder as one file, so that it parses the library headers once.
set_target_properties(schuss PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/schuss)
  string(MAKE_C_IDENTIFIER ${folder} folder)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
endforeach()

# A kernel file includes itself once for each instruction set, so it must be compiled alone.
file(GLOB kernels CONFIGURE_DEPENDS schuss/kernels/*.cpp)
set_source_files_properties(${kernels} PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_OPTIONS -ffp-contract=off)
# GCC vectorises this file's loop of plain copies into something slower.
set_property(SOURCE schuss/kernels/text_scan.cpp APPEND PROPERTY COMPILE_OPTIONS -fno-tree-vectorize)
# With a sanitizer's checks in them, these unrolled transforms take many minutes to optimise.
if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
  set_property(SOURCE schuss/kernels/winograd.cpp schuss/kernels/narrow_winograd.cpp
    APPEND PROPERTY COMPILE_OPTIONS -O0)
endif()

if(SCHUSS_SBML)
  find_path(SBML_INCLUDE_DIR sbml/SBMLTypes.h REQUIRED)  # The library is loaded on demand.
  target_include_directories(schuss SYSTEM PRIVATE ${SBML_INCLUDE_DIR})
  set_source_files_properties(schuss/kinetics/network/sbml.cpp PROPERTIES
    COMPILE_DEFINITIONS SCHUSS_SBML
    SKIP_UNITY_BUILD_INCLUSION ON)  # Its headers declare names such as Event and Model globally.
endif()
