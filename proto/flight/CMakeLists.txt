find_program(FLATC flatc REQUIRED)

orrery_protocol(orrery_flight_api FILES flight.proto flight_sql.proto shard.proto)

set(generated ${PROJECT_BINARY_DIR}/generated/proto/flight)
add_custom_command(
  OUTPUT ${generated}/ipc_generated.h
  COMMAND ${FLATC} --cpp --scoped-enums -o ${generated} ${CMAKE_CURRENT_SOURCE_DIR}/ipc.fbs
  DEPENDS ipc.fbs)
orrery_library(orrery_arrow FOLDERS . PUBLIC orrery_types)
target_sources(orrery_arrow PRIVATE ${generated}/ipc_generated.h)
target_include_directories(orrery_arrow SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
