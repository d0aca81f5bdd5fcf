# Each library also has its Debian name in scripts/packages.txt.
include(${CMAKE_CURRENT_LIST_DIR}/fetch.cmake)

# These must be installed.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(md REQUIRED IMPORTED_TARGET libmd)
# For their headers alone: the libraries are loaded on demand.
find_package(CURL REQUIRED)
find_package(JPEG REQUIRED)

# The public headers include these two, so fetched ones are installed with the library.
string(COMPARE EQUAL "${SKBUILD}" "" installs_library)

find_package(fmt 8 QUIET)
if(NOT fmt_FOUND)
  set(FMT_INSTALL ${installs_library} CACHE INTERNAL "")
  set(FMT_SYSTEM_HEADERS ON CACHE INTERNAL "")
  fetch(fmt f/fmtlib/fmtlib_9.1.0+ds1.orig.tar.gz
        84ce1c2d0be3a9863935137969dcec6970125caac032f82474640bfc81463583)
  target_compile_options(fmt PRIVATE -w)
endif()

find_package(nlohmann_json 3.10 QUIET)
if(NOT nlohmann_json_FOUND)
  set(JSON_Install ${installs_library} CACHE INTERNAL "")
  set(JSON_SystemInclude ON CACHE INTERNAL "")
  set(CMAKE_POLICY_VERSION_MINIMUM 3.5)  # It asks for 3.1, which CMake 4 refuses.
  fetch(json n/nlohmann-json3/nlohmann-json3_3.11.2.orig.tar.gz
        d69f9deb6a75e2580465c6c4c5111b89c4dc2fa94e3a85fcd2ffcd9a143d9273)
endif()

find_package(Eigen3 QUIET NO_MODULE)
if(NOT Eigen3_FOUND)
  fetch_target(Eigen3::Eigen e/eigen3/eigen3_3.4.0.orig.tar.bz2
               b4c198460eba6f28d34894e3a5710998818515104d6e74e5cc331ce31e46e626 .)
endif()

find_package(FastFloat QUIET)
if(NOT FastFloat_FOUND)
  fetch_target(FastFloat::fast_float f/fast-float/fast-float_3.9.0.orig.tar.gz
               a10443e13748291709b422b2da49fc6753a1a43bf24205d4600595dfe3d811bb include)
endif()

find_package(CLI11 2 QUIET)
if(NOT CLI11_FOUND)
  fetch_target(CLI11::CLI11 c/cli11/cli11_2.1.2+ds.orig.tar.xz
               8143d20b688e98ccce8e24562d3b68e5f47c12e896c42c7ca8553dbde5bed55d include)
endif()

find_package(simdjson 3 QUIET)
if(simdjson_FOUND)
  # Its one definition gives its streams a thread of their own, and schuss uses no such stream.
  set_property(TARGET simdjson::simdjson PROPERTY INTERFACE_COMPILE_DEFINITIONS)
else()
  fetch_target(simdjson::simdjson s/simdjson/simdjson_3.0.1.orig.tar.gz
               156b1bc5eb0561b2bd166b46d191fd3d95a3e709cc63761477d3b7aec2b6e9ed
               singleheader singleheader/simdjson.cpp)
endif()

pkg_check_modules(xxhash QUIET IMPORTED_TARGET libxxhash)
if(NOT xxhash_FOUND)
  fetch_target(PkgConfig::xxhash x/xxhash/xxhash_0.8.1.orig.tar.gz
               3bb6b7d6f30c591dd65aaaff1c8b7a5b94d81687998ca9400082c739a690436c . xxhash.c)
endif()

pkg_check_modules(utf8proc QUIET IMPORTED_TARGET libutf8proc)
if(utf8proc_FOUND)
  # Its one flag is meant for building it.
  set_property(TARGET PkgConfig::utf8proc PROPERTY INTERFACE_COMPILE_OPTIONS)
else()
  fetch_target(PkgConfig::utf8proc u/utf8proc/utf8proc_2.8.0.orig.tar.gz
               a0a60a79fe6f6d54e7d411facbfcc867a6e198608f2cd992490e46f04b1bcecc . utf8proc.c)
endif()

# Of the rest, schuss needs only the headers.
function(add_header_target target folder)
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${folder})
endfunction()

pkg_check_modules(hwy QUIET libhwy>=1.0.3)
if(hwy_FOUND)
  add_header_target(headers::highway ${hwy_INCLUDEDIR})
else()
  fetch_target(headers::highway h/highway/highway_1.0.3.orig.tar.gz
               566fc77315878473d9a6bd815f7de78c73734acdcb745c3dde8579560ac5440e .)
endif()

find_path(RANDOM123_INCLUDE_DIR Random123/philox.h)
if(RANDOM123_INCLUDE_DIR)
  add_header_target(headers::random123 ${RANDOM123_INCLUDE_DIR})
else()
  fetch_target(headers::random123 libr/librandom123/librandom123_1.14.0+dfsg.orig.tar.xz
               0ed9bf1de7732303f35529ff9b42b0ab84e1fbeaad8ba97768440d8e2b109e87 include)
endif()

find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp)
if(PROTOZERO_INCLUDE_DIR)
  add_header_target(headers::protozero ${PROTOZERO_INCLUDE_DIR})
else()
  fetch_target(headers::protozero p/protozero/protozero_1.7.1.orig.tar.gz
               27e0017d5b3ba06d646a3ec6391d5ccc8500db821be480aefd2e4ddc3de5ff99 include)
endif()
