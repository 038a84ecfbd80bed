cmake_minimum_required(VERSION 3.25)

if(NOT DEFINED CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  set(CMAKE_CXX_COMPILER clang++-19)
endif()
project(Orrery VERSION 0.2.0 LANGUAGES CXX)

include(cmake/compiler.cmake)
include(cmake/targets.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(absl REQUIRED)
find_package(fmt REQUIRED)

add_custom_target(layers
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${PROJECT_SOURCE_DIR}/cmake/check_layers.cmake
  COMMENT "Checking that includes point down")

add_subdirectory(proto)
add_subdirectory(runtime)
add_subdirectory(storage)
add_subdirectory(engine)
add_subdirectory(server)
add_subdirectory(client)
add_subdirectory(deploy/package)
add_dependencies(orreryd layers)

option(ORRERY_TESTS "Build the tests" ON)
if(ORRERY_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
