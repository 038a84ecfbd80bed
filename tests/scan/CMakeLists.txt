find_package(hwy REQUIRED)
orrery_test(scan_test FOLDERS . LIBRARIES orrery_engine hwy::hwy)
