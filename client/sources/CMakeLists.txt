find_package(hwy REQUIRED)
find_package(simdjson REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(SOURCE_LIBRARIES REQUIRED IMPORTED_TARGET
  libzstd snappy liblz4 libbrotlidec libpq odbc)

orrery_library(orrery_sources FOLDERS .
  PUBLIC orrery_types
  PRIVATE absl::flat_hash_map hwy::hwy simdjson::simdjson ZLIB::ZLIB PkgConfig::SOURCE_LIBRARIES)
