# find_package(schuss) gives the target schuss::schuss.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
# If the build downloaded these, they were installed with it.
find_dependency(fmt HINTS ${CMAKE_CURRENT_LIST_DIR}/../../schuss)
find_dependency(nlohmann_json HINTS ${CMAKE_CURRENT_LIST_DIR}/../../schuss)
include(${CMAKE_CURRENT_LIST_DIR}/schuss-targets.cmake)
