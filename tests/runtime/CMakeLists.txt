orrery_test(runtime_test FOLDERS . LIBRARIES orrery_runtime)
