pkg_check_modules(STORAGE_LIBRARIES REQUIRED IMPORTED_TARGET libzstd libxxhash)
find_package(hwy REQUIRED)

orrery_library(orrery_storage FOLDERS .
  PUBLIC orrery_runtime absl::flat_hash_map absl::strings
  PRIVATE PkgConfig::STORAGE_LIBRARIES hwy::hwy)
