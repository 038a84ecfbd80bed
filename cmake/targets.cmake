# Parsing these takes longer than compiling most files.
set(ORRERY_COMMON_HEADERS <algorithm> <chrono> <filesystem> <functional> <map> <memory> <mutex>
  <numeric> <optional> <set> <span> <string> <variant> <vector> <fmt/format.h>
  <absl/container/flat_hash_map.h> <absl/time/time.h>)

# Sets `result` to every .cc file under the given folders.
function(orrery_sources result)
  list(TRANSFORM ARGN APPEND /*.cc OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# orrery_library(name FOLDERS folder... [PUBLIC library...] [PRIVATE library...]
#                [PRECOMPILE header...])
function(orrery_library name)
  cmake_parse_arguments(ARG "" "" "FOLDERS;PUBLIC;PRIVATE;PRECOMPILE" ${ARGN})
  orrery_sources(sources ${ARG_FOLDERS})
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_link_libraries(${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  list(LENGTH sources count)
  if(count GREATER 3)
    target_precompile_headers(${name} PRIVATE ${ORRERY_COMMON_HEADERS} ${ARG_PRECOMPILE})
  endif()
endfunction()

# orrery_test(name FOLDERS folder... LIBRARIES library...): one GoogleTest program.
function(orrery_test name)
  cmake_parse_arguments(ARG "" "" "FOLDERS;LIBRARIES" ${ARGN})
  orrery_sources(sources ${ARG_FOLDERS})
  add_executable(${name} ${sources})
  # Optimising GoogleTest's macros takes far longer than running them.
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES} GTest::gmock_main)
  list(LENGTH sources count)
  if(count GREATER 2)
    target_precompile_headers(${name} PRIVATE ${ORRERY_COMMON_HEADERS} <gmock/gmock.h>)
  endif()
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()
