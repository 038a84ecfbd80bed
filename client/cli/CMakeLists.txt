pkg_check_modules(LIBEDIT REQUIRED IMPORTED_TARGET libedit)

add_executable(orrery)
orrery_sources(orrery .)
# CLI11 is slow to optimise, and runs once.
set_source_files_properties(command_line.cc PROPERTIES COMPILE_OPTIONS -O0)
target_compile_definitions(orrery PRIVATE ORRERY_VERSION="${PROJECT_VERSION}")
target_link_libraries(orrery PRIVATE orrery_client orrery_sources PkgConfig::LIBEDIT)
if(NOT ORRERY_SANITIZE)
  # The C library would return each piece's memory to the kernel, and fault it in again.
  find_library(JEMALLOC jemalloc REQUIRED)
  target_link_libraries(orrery PRIVATE ${JEMALLOC})
endif()

set(man_page ${PROJECT_BINARY_DIR}/orrery.1)
add_custom_command(TARGET orrery POST_BUILD COMMAND orrery --man-page > ${man_page} BYPRODUCTS ${man_page})

include(GNUInstallDirs)
install(FILES ${man_page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT client)
install(FILES help/shells/orrery.bash RENAME orrery COMPONENT client
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES help/shells/orrery.zsh RENAME _orrery COMPONENT client
        DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(FILES help/shells/orrery.fish COMPONENT client
        DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
