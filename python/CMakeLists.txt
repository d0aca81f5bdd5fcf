find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(schuss_python NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(schuss_python PRIVATE schuss)
# Another extension in the same process may carry its own copy of one of our libraries.
target_link_options(schuss_python PRIVATE LINKER:--exclude-libs,ALL)
target_compile_options(nanobind-static PRIVATE -w)
# nanobind optimises for size, but these files' loops pass over all the data.
set_source_files_properties(bindings/data.cpp bindings/matrix.cpp PROPERTIES COMPILE_OPTIONS -O3)

# With links to the Python files beside the module, this folder is the whole package.
set(package ${CMAKE_CURRENT_BINARY_DIR}/schuss)
set_target_properties(schuss_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/schuss schuss/*.py)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/schuss/${module} ${package}/${module} SYMBOLIC)
endforeach()

# A wheel has the module, the program, and the libraries that they link, apart from the compiler's.
if(SKBUILD)
  set_target_properties(schuss_python PROPERTIES INSTALL_RPATH $ORIGIN/lib)
  set_target_properties(schuss_cli PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
  # The older kind of search path serves the libraries' own libraries too.
  target_link_options(schuss_python PRIVATE LINKER:--disable-new-dtags)
  target_link_options(schuss_cli PRIVATE LINKER:--disable-new-dtags)
  install(TARGETS schuss_python schuss_cli RUNTIME_DEPENDENCY_SET linked
          LIBRARY DESTINATION schuss RUNTIME DESTINATION schuss/bin)
  install(RUNTIME_DEPENDENCY_SET linked DESTINATION schuss/lib
          PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|dl|m|pthread|rt|gcc_s|stdc\\+\\+)\\.so")

  # libjpeg is loaded on demand, along the same search path. Its name and interface differ between
  # systems (libjpeg.so.62 on Debian, libjpeg.so.8 on Ubuntu), so the wheel has the one it was built for.
  list(GET JPEG_LIBRARIES -1 jpeg)
  file(REAL_PATH ${jpeg} jpeg)
  string(REGEX MATCH "libjpeg\\.so\\.[0-9]+" soname ${jpeg})
  install(FILES ${jpeg} DESTINATION schuss/lib RENAME ${soname})
endif()
