# Libraries come from the system. One that it lacks is built from the pinned source that Debian 12
# has, and installed inside the build tree, where dependencies.cmake then finds it. Whatever is still
# missing is named in one message.
set(SCHUSS_MIRRORS https://deb.debian.org/debian https://archive.debian.org/debian
    CACHE STRING "Debian mirrors to download missing libraries from; empty forbids downloads")
set(SCHUSS_DOWNLOAD "" CACHE STRING "Debian names of libraries to download even if the system has them")

set(downloads ${PROJECT_BINARY_DIR}/downloads)
list(PREPEND CMAKE_PREFIX_PATH ${downloads})

# Records that the user must install `package`, and why.
function(lack package reason)
  set_property(GLOBAL APPEND PROPERTY lacking_packages ${package})
  set_property(GLOBAL APPEND_STRING PROPERTY lacking_reasons "  ${package}: ${reason}\n")
endfunction()

# Sets `fault` to what went wrong with each mirror, or to nothing if one had the right file.
function(download file sha256 archive)
  set(faults "")
  foreach(mirror IN LISTS SCHUSS_MIRRORS)
    set(url ${mirror}/pool/main/${file})
    message(STATUS "Downloading ${url}")
    file(DOWNLOAD ${url} ${archive} INACTIVITY_TIMEOUT 20 TLS_VERIFY ON STATUS status)
    list(POP_FRONT status failed reason)
    file(SHA256 ${archive} sum)
    if(sum STREQUAL sha256)
      set(fault "" PARENT_SCOPE)
      return()
    elseif(NOT failed)
      set(reason "its SHA-256 is not the pinned one")
    endif()
    string(APPEND faults "\n    ${url}: ${reason}")
  endforeach()
  if(NOT faults)
    set(faults " SCHUSS_MIRRORS is empty")
  endif()
  set(fault "could not be downloaded:${faults}" PARENT_SCOPE)
endfunction()

macro(run_step)
  if(NOT fault)
    execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${source} RESULT_VARIABLE failed
                    OUTPUT_FILE ${source}.log ERROR_FILE ${source}.log)
    if(failed)
      set(fault "did not build, as ${source}.log shows")
    endif()
  endif()
endmacro()

# What an earlier configuration found may be the system's copy of a library that is now here.
function(forget_what_was_found)
  get_directory_property(names CACHE_VARIABLES)
  foreach(name IN LISTS names)
    get_property(help CACHE ${name} PROPERTY HELPSTRING)
    if(name MATCHES "^__pkg_config_checked_" OR
       help MATCHES "^(Path to a (file|library)|The directory containing a CMake configuration)")
      unset(${name} CACHE)
    endif()
  endforeach()
endfunction()

# need(PACKAGE HEADER [TOO_OLD regex] [SOURCE file SHA256 sum {CMAKE options... | SHELL command}])
# A copy is too old if a line of its header matches.
function(need package header)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "TOO_OLD;SOURCE;SHA256;SHELL" CMAKE)
  set(source ${downloads}/source/${package})
  if(arg_SOURCE)
    set_property(GLOBAL APPEND PROPERTY downloadable_packages ${package})
    if(EXISTS ${source}.installed)
      return()
    endif()
  endif()

  find_path(found ${header} NO_CACHE)
  if(found AND arg_TOO_OLD)
    file(STRINGS ${found}/${header} too_old REGEX "${arg_TOO_OLD}")
  endif()
  if(NOT found)
    set(cause "there is no ${header}")
  elseif(too_old)
    set(cause "${found}/${header} is too old")
  elseif(arg_SOURCE AND package IN_LIST SCHUSS_DOWNLOAD)
    set(cause "SCHUSS_DOWNLOAD names it")
  elseif(EXISTS ${source})  # What was found may be half installed.
    set(cause "its last build did not finish")
  else()
    return()
  endif()
  if(NOT arg_SOURCE)
    lack(${package} "${cause}")
    return()
  endif()

  message(STATUS "Building ${package} from source, since ${cause}")
  download(${arg_SOURCE} ${arg_SHA256} ${source}.archive)
  if(NOT fault)
    file(MAKE_DIRECTORY ${source} ${downloads}/include ${downloads}/lib/pkgconfig)
  endif()
  run_step(tar -xf ${source}.archive --strip-components=1)
  if(arg_SHELL)
    run_step(${CMAKE_COMMAND} -E env PREFIX=${downloads} CC=${CMAKE_C_COMPILER} sh -ec "${arg_SHELL}")
  else()
    run_step(${CMAKE_COMMAND} -B out -G ${CMAKE_GENERATOR} -DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}
             -DCMAKE_C_COMPILER=${CMAKE_C_COMPILER} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
             -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX=${downloads} -DCMAKE_INSTALL_LIBDIR=lib
             -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DCMAKE_POLICY_VERSION_MINIMUM=3.5
             -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF -S . ${arg_CMAKE})
    run_step(${CMAKE_COMMAND} --build out --target install)
  endif()
  if(fault)
    file(REMOVE_RECURSE ${source} ${downloads}/include/${header})
    lack(${package} "${cause}, and its source ${fault}")
  else()
    file(TOUCH ${source}.installed)
    forget_what_was_found()
  endif()
endfunction()

function(stop_if_packages_lack)
  get_property(downloadable GLOBAL PROPERTY downloadable_packages)
  foreach(package IN LISTS SCHUSS_DOWNLOAD)
    if(NOT package IN_LIST downloadable)
      message(FATAL_ERROR "SCHUSS_DOWNLOAD names ${package}, but may name only these: ${downloadable}")
    endif()
  endforeach()
  get_property(packages GLOBAL PROPERTY lacking_packages)
  get_property(reasons GLOBAL PROPERTY lacking_reasons)
  if(packages)
    list(JOIN packages " " packages)
    message(FATAL_ERROR "schuss needs packages that this system lacks:\n${reasons}"
            "On Debian or Ubuntu, run this. Elsewhere, install their equivalents.\n"
            "  sudo apt-get install ${packages}")
  endif()
endfunction()
