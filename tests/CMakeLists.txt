find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(schuss_tests ${sources})
target_include_directories(schuss_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(schuss_tests PRIVATE schuss GTest::gmock GTest::gtest_main PkgConfig::isal
                      Eigen3::Eigen)
# The code under test is optimised; optimising the assertions too would only slow the build.
target_compile_options(schuss_tests PRIVATE -O0)
gtest_discover_tests(schuss_tests DISCOVERY_MODE PRE_TEST)
