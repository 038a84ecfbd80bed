orrery_test(column_test FOLDERS . LIBRARIES orrery_types)
