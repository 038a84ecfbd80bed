# `cpack --config build/CPackConfig.cmake` writes these packages to build/packages.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_CONTACT "Orrery maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "OLAP server for star schemas")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_ALL server service client library)
set(CPACK_COMPONENT_SERVER_GROUP daemon)
set(CPACK_COMPONENT_SERVICE_GROUP daemon)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_DEBIAN_DAEMON_PACKAGE_NAME orrery-server)
set(CPACK_DEBIAN_DAEMON_DESCRIPTION "The daemon orreryd, its systemd units and the manual.")
set(CPACK_DEBIAN_DAEMON_PACKAGE_DEPENDS "adduser, init-system-helpers, procps, tzdata")
set(CPACK_DEBIAN_DAEMON_PACKAGE_RECOMMENDS orrery-client)
set(CPACK_DEBIAN_DAEMON_PACKAGE_CONTROL_EXTRA conffiles postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_DAEMON_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_LIST_DIR}/)

set(CPACK_DEBIAN_CLIENT_PACKAGE_NAME orrery-client)
set(CPACK_DEBIAN_CLIENT_DESCRIPTION "The command orrery: a SQL shell and a loader.")
set(CPACK_DEBIAN_CLIENT_PACKAGE_DEPENDS tzdata)
set(CPACK_DEBIAN_CLIENT_PACKAGE_SUGGESTS orrery-server)

set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME liborrery-dev)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_LIBRARY_DESCRIPTION "The C++ client library, its CMake package and the API's .proto files.")
set(CPACK_DEBIAN_LIBRARY_PACKAGE_DEPENDS
    "libabsl-dev, libfmt-dev, libgrpc++-dev, libprotobuf-dev, libsimdjson-dev, pkg-config")

include(CPack)
