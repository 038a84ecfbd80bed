orrery_library(orrery_client FOLDERS . PUBLIC orrery_types PRIVATE orrery_wire)
