orrery_test(rollups_test FOLDERS . LIBRARIES orrery_engine)
