find_package(CLI11 2 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(schuss_cli ${sources})
set_target_properties(schuss_cli PROPERTIES OUTPUT_NAME schuss)
target_link_libraries(schuss_cli PRIVATE schuss CLI11::CLI11)

if(SCHUSS_MPI)
  list(TRANSFORM mpi_INCLUDE_DIRS PREPEND -isystem)
  set_source_files_properties(open_mpi.cpp PROPERTIES
    COMPILE_DEFINITIONS SCHUSS_MPI
    COMPILE_OPTIONS "${mpi_INCLUDE_DIRS}")
endif()
