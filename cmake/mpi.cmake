# The plug-in for the default MPI, which MPI_C_COMPILER or MPI_HOME can choose.
add_subdirectory(cli/mpi)
add_dependencies(schuss_cli schuss_mpi)
get_target_property(default_plugin schuss_mpi OUTPUT_NAME)

# Debian can have MPICH beside its default, Open MPI. A CMake project finds only one MPI, so that
# plug-in is built as a project of its own.
find_program(SCHUSS_MPICH_COMPILER mpicc.mpich)
pkg_check_modules(mpich QUIET mpich)  # The compiler may be there without the headers.
if(SCHUSS_MPICH_COMPILER AND mpich_FOUND AND NOT default_plugin STREQUAL schuss-mpich)
  include(ExternalProject)
  ExternalProject_Add(schuss_mpich
    SOURCE_DIR ${PROJECT_SOURCE_DIR}/cli/mpi
    PREFIX mpich
    CMAKE_ARGS -DMPI_C_COMPILER=${SCHUSS_MPICH_COMPILER} -DCMAKE_BUILD_TYPE=Release
               -DCMAKE_C_COMPILER=${CMAKE_C_COMPILER} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
               -DCMAKE_RUNTIME_OUTPUT_DIRECTORY=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
    BUILD_ALWAYS ON
    INSTALL_COMMAND "")
  add_dependencies(schuss_cli schuss_mpich)
  install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/schuss-mpich.so DESTINATION lib/schuss
          COMPONENT program)
endif()
