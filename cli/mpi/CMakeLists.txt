# The MPI plug-in. It needs nothing else of schuss, so it can also be built alone, for another MPI.
cmake_minimum_required(VERSION 3.22)
project(schuss_mpi LANGUAGES C CXX)

find_package(MPI COMPONENTS C)
if(NOT MPI_FOUND)
  message(FATAL_ERROR "Install libopenmpi-dev or libmpich-dev, or give -DSCHUSS_MPI=OFF.")
endif()

# Other MPIs, such as Intel's and MVAPICH, derive from MPICH and start as it does.
include(CheckSymbolExists)
set(CMAKE_REQUIRED_LIBRARIES MPI::MPI_C)
check_symbol_exists(OPEN_MPI mpi.h SCHUSS_HAS_OPEN_MPI)
if(SCHUSS_HAS_OPEN_MPI)
  set(family openmpi)
else()
  set(family mpich)
endif()

add_library(schuss_mpi MODULE plugin.cpp)
target_link_libraries(schuss_mpi PRIVATE MPI::MPI_C)
target_compile_features(schuss_mpi PRIVATE cxx_std_20)
target_compile_definitions(schuss_mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
set_target_properties(schuss_mpi PROPERTIES
  PREFIX ""
  OUTPUT_NAME schuss-${family}
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"  # Beside the program.
  INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS schuss_mpi DESTINATION lib/schuss COMPONENT program)
