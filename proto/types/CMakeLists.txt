find_package(simdjson REQUIRED)
orrery_library(orrery_types FOLDERS . PUBLIC fmt::fmt absl::strings absl::time PRIVATE simdjson::simdjson)
