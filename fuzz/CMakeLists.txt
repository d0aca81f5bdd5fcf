file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(schuss_fuzz ${sources})
target_link_libraries(schuss_fuzz PRIVATE schuss PkgConfig::isal)
target_link_options(schuss_fuzz PRIVATE -fsanitize=fuzzer)
