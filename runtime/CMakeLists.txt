orrery_library(orrery_runtime FOLDERS . PUBLIC orrery_types Threads::Threads)
