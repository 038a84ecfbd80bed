# Gives the target Orrery::Client.

include(CMakeFindDependencyMacro)
find_dependency(absl)
find_dependency(fmt)
find_dependency(Protobuf)
find_dependency(simdjson)
find_dependency(PkgConfig)
pkg_check_modules(GRPC REQUIRED QUIET IMPORTED_TARGET grpc++)

include(${CMAKE_CURRENT_LIST_DIR}/OrreryTargets.cmake)
