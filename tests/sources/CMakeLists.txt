find_package(hwy REQUIRED)

orrery_test(sources_test FOLDERS . LIBRARIES orrery_sources hwy::hwy)
