add_executable(schuss_probe probe.cpp)
target_link_libraries(schuss_probe PRIVATE schuss)
