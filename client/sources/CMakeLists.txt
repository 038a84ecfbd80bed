find_package(hwy REQUIRED)
find_package(simdjson REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(SOURCE_LIBRARIES REQUIRED IMPORTED_TARGET
  libzstd snappy liblz4 libbrotlidec libpq odbc libzip)
# Only its XML parser is linked, as its own reader of workbooks drops error cells.
pkg_check_modules(ORCUS REQUIRED liborcus-0.17)
find_library(ORCUS_PARSER orcus-parser-0.17 REQUIRED)

orrery_library(orrery_sources FOLDERS .
  PUBLIC orrery_types absl::flat_hash_map absl::function_ref
  PRIVATE orrery_arrow hwy::hwy simdjson::simdjson ZLIB::ZLIB PkgConfig::SOURCE_LIBRARIES
          ${ORCUS_PARSER})
target_include_directories(orrery_sources SYSTEM PRIVATE ${ORCUS_INCLUDE_DIRS})
