find_package(spdlog REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(prometheus-cpp REQUIRED)
find_library(GRPC_REFLECTION grpc++_reflection REQUIRED)

orrery_library(orrery_server FOLDERS access admission daemon flight grpc native postgres replica sockets telemetry
  PUBLIC orrery_engine orrery_wire spdlog::spdlog
  PRIVATE orrery_arrow orrery_flight_api ${GRPC_REFLECTION} OpenSSL::SSL prometheus-cpp::pull)

configure_file(main/version.h.in ${PROJECT_BINARY_DIR}/generated/server/main/version.h)
add_executable(orreryd main/main.cc main/command_line.cc)
set_source_files_properties(main/command_line.cc PROPERTIES COMPILE_OPTIONS -O0)
target_link_libraries(orreryd PRIVATE orrery_server)
if(NOT ORRERY_SANITIZE)
  find_library(JEMALLOC jemalloc REQUIRED)
  target_link_libraries(orreryd PRIVATE ${JEMALLOC})
endif()
