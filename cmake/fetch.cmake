# Stand-ins for libraries that the system lacks: the sources that Debian 12 has, through FetchContent.
include(FetchContent)
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)  # Unpacked files are as new as the unpacking.
endif()
set(SCHUSS_MIRRORS https://deb.debian.org/debian https://archive.debian.org/debian
    CACHE STRING "Debian mirrors to download missing libraries from; empty forbids downloads")

# Adds the CMake project in a file of Debian's pool. More arguments go to FetchContent_Declare.
macro(fetch name archive sha256)
  if(NOT SCHUSS_MIRRORS)
    message(FATAL_ERROR "The system lacks ${name}, and SCHUSS_MIRRORS is empty. "
                        "scripts/packages.txt names the packages to install.")
  endif()
  message(STATUS "Fetching ${name}, which the system lacks or has too old")
  list(TRANSFORM SCHUSS_MIRRORS APPEND /pool/main/${archive} OUTPUT_VARIABLE urls)
  FetchContent_Declare(${name} URL ${urls} URL_HASH SHA256=${sha256} TLS_VERIFY ON ${ARGN})
  FetchContent_MakeAvailable(${name})
endmacro()

# fetch_target(TARGET ARCHIVE SHA256 HEADER_FOLDER [SOURCE]), for a library that is headers and at
# most one source file. It is compiled into whatever links TARGET, so it needs no installing.
function(fetch_target target archive sha256 headers)
  string(REGEX REPLACE ".*::" "" name ${target})
  string(TOLOWER ${name} name)
  fetch(${name} ${archive} ${sha256} SOURCE_SUBDIR no-cmake-project)
  set(folder ${${name}_SOURCE_DIR})
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${folder}/${headers})
  if(ARGN)
    add_library(${name}_objects OBJECT ${folder}/${ARGN})
    target_compile_options(${name}_objects PRIVATE -w)
    target_sources(${target} INTERFACE $<TARGET_OBJECTS:${name}_objects>)
  endif()
endfunction()
