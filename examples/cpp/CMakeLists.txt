cmake_minimum_required(VERSION 3.22)
project(schuss_examples CXX)

find_package(schuss 0.1 REQUIRED)

foreach(example objective update_rule train_file)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE schuss::schuss)
endforeach()
