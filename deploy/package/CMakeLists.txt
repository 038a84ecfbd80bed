# What `cmake --install` installs, and the Debian packages that `cpack` makes of it.

include(GNUInstallDirs)

install(TARGETS orreryd COMPONENT server)
install(TARGETS orrery COMPONENT client)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/orrery
        COMPONENT server)

# These have fixed places, so only the package and `--component service` install them.
install(FILES orreryd.conf DESTINATION /etc/orrery COMPONENT service EXCLUDE_FROM_ALL)
install(FILES orreryd.service orrery-follow@.service DESTINATION /lib/systemd/system
        COMPONENT service EXCLUDE_FROM_ALL)

include(client_library.cmake)
include(debian/packages.cmake)
