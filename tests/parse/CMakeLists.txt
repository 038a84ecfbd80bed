orrery_test(parse_test FOLDERS . LIBRARIES orrery_engine)
