add_subdirectory(types)

find_package(Protobuf REQUIRED GLOBAL)
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET GLOBAL grpc++)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)

# orrery_protocol(name FILES file.proto...): a library of the messages and services in the files.
function(orrery_protocol name)
  cmake_parse_arguments(ARG "" "" "FILES" ${ARGN})
  set(generated ${PROJECT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${generated})
  list(TRANSFORM ARG_FILES PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
  foreach(file ${ARG_FILES})
    file(RELATIVE_PATH stem ${PROJECT_SOURCE_DIR} ${file})
    string(REGEX REPLACE "\\.proto$" "" stem ${generated}/${stem})
    list(APPEND outputs ${stem}.pb.h ${stem}.pb.cc ${stem}.grpc.pb.h ${stem}.grpc.pb.cc)
  endforeach()
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out ${generated} --grpc_out ${generated}
            --plugin protoc-gen-grpc=${GRPC_CPP_PLUGIN} ${ARG_FILES}
    DEPENDS ${ARG_FILES})
  add_library(${name} STATIC ${outputs})
  # Generated code only moves bytes, and optimising it fully takes long.
  target_compile_options(${name} PRIVATE -O1)
  target_include_directories(${name} SYSTEM PUBLIC $<BUILD_INTERFACE:${generated}>)
  target_link_libraries(${name} PUBLIC protobuf::libprotobuf PkgConfig::GRPC)
endfunction()

orrery_protocol(orrery_api FILES orrery/v1/aggregate.proto orrery/v1/data.proto orrery/v1/orrery.proto)
orrery_library(orrery_wire FOLDERS wire PUBLIC orrery_api orrery_types)
add_subdirectory(flight)
