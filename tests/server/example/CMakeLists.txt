cmake_minimum_required(VERSION 3.25)
project(Example LANGUAGES CXX)

find_package(Orrery 0.1 REQUIRED)

add_executable(example example.cc)
target_link_libraries(example PRIVATE Orrery::Client)
