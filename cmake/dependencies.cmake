# Each library also has a line in downloads.cmake, and its Debian name in scripts/packages.txt.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt 8 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(FastFloat REQUIRED)
pkg_check_modules(hwy REQUIRED libhwy>=1.0.3)  # For its headers alone.
pkg_check_modules(md REQUIRED IMPORTED_TARGET libmd)
find_package(CURL REQUIRED)  # For its header alone: the library is loaded on demand.
find_package(PNG 1.6.32 REQUIRED)  # These two as well.
find_package(JPEG REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
find_package(simdjson 3 REQUIRED)
# Its one definition gives its streams a thread of their own, and schuss uses no such stream.
set_property(TARGET simdjson::simdjson PROPERTY INTERFACE_COMPILE_DEFINITIONS)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)
find_path(UTF8PROC_INCLUDE_DIR utf8proc.h REQUIRED)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
