# What `cmake --install` and CPack put on a system: the program, and the library as a CMake package.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS schuss_cli COMPONENT program)
install(FILES LICENSE TYPE DOC RENAME copyright COMPONENT program)

# The public headers are schuss.h and those that it includes.
set(pending schuss/schuss.h)
set(installed "")
while(pending)
  list(POP_FRONT pending header)
  list(APPEND installed ${header})
  cmake_path(GET header PARENT_PATH folder)
  install(FILES src/${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/${folder} COMPONENT library)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/${header})
  file(STRINGS src/${header} includes REGEX "^#include \"")
  list(TRANSFORM includes REPLACE "^#include \"([^\"]*)\".*" "\\1")
  list(APPEND pending ${includes})
  list(REMOVE_ITEM pending ${installed})
  list(REMOVE_DUPLICATES pending)
endwhile()

# A static library hands its own libraries on to its users. They get the files alone, so that they
# need not find packages whose headers they never see.
set(public fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
get_target_property(private schuss LINK_LIBRARIES)
list(REMOVE_ITEM private ${public})
set_property(TARGET schuss PROPERTY INTERFACE_LINK_LIBRARIES ${public})
foreach(library IN LISTS private)
  set(files ${library})
  if(TARGET ${library})
    get_target_property(type ${library} TYPE)
    if(type STREQUAL INTERFACE_LIBRARY)
      get_property(files TARGET ${library} PROPERTY INTERFACE_LINK_LIBRARIES)
    else()
      get_target_property(files ${library} LOCATION)
    endif()
  endif()
  list(TRANSFORM files REPLACE "(.+)" "$<INSTALL_INTERFACE:\\1>")
  set_property(TARGET schuss APPEND PROPERTY INTERFACE_LINK_LIBRARIES
               $<BUILD_INTERFACE:$<LINK_ONLY:${library}>> ${files})
endforeach()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/schuss)
install(TARGETS schuss EXPORT schuss COMPONENT library INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT schuss NAMESPACE schuss:: FILE schuss-targets.cmake DESTINATION ${package_folder}
        COMPONENT library)
write_basic_package_version_file(schuss-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/schuss-config.cmake ${PROJECT_BINARY_DIR}/schuss-config-version.cmake
        DESTINATION ${package_folder} COMPONENT library)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The schuss maintainers")
set(CPACK_PACKAGE_DESCRIPTION
    "Trains linear models, networks and more from the command line or from C++.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/package.cmake)
# Those that are loaded on demand, and those that a program needs to link the library.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "libcurl4, libjpeg62-turbo | libjpeg-turbo8, libsbml5")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "openmpi-bin | mpich, libfmt-dev, nlohmann-json3-dev, \
libisal-dev, libmd-dev, libsimdjson-dev, libutf8proc-dev, libxxhash-dev")
include(CPack)
