orrery_test(expression_test FOLDERS . LIBRARIES orrery_engine)
