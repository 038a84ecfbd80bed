find_package(hwy REQUIRED)
orrery_test(encoding_test FOLDERS . LIBRARIES orrery_storage hwy::hwy)
