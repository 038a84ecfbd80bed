orrery_test(storage_test FOLDERS . LIBRARIES orrery_storage)
