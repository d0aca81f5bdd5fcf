file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(schuss_cli ${sources})
set_target_properties(schuss_cli PROPERTIES OUTPUT_NAME schuss)
target_link_libraries(schuss_cli PRIVATE schuss CLI11::CLI11)
