file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(schuss_cli ${sources})
set_target_properties(schuss_cli PROPERTIES OUTPUT_NAME schuss)
target_link_libraries(schuss_cli PRIVATE schuss CLI11::CLI11)

foreach(shell bash zsh)
  file(READ completion/schuss.${shell} ${shell}_completion)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS completion/schuss.${shell})
endforeach()
configure_file(completion/scripts.h.in completion_scripts.h @ONLY)
target_include_directories(schuss_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# A wheel's data goes under the prefix of the environment. Debian's zsh has a folder of its own.
cmake_path(APPEND SKBUILD_DATA_DIR share OUTPUT_VARIABLE share)
install(FILES completion/schuss.bash RENAME schuss
        DESTINATION ${share}/bash-completion/completions COMPONENT program)
foreach(folder site-functions vendor-completions)
  install(FILES completion/schuss.zsh RENAME _schuss
          DESTINATION ${share}/zsh/${folder} COMPONENT program)
endforeach()
