# The C++ client library, its headers, and the files behind find_package(Orrery).

include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Orrery)
set_target_properties(orrery_client PROPERTIES EXPORT_NAME Client)
target_compile_features(orrery_client INTERFACE cxx_std_20)
install(TARGETS orrery_client orrery_wire orrery_api orrery_types EXPORT OrreryTargets
        COMPONENT library INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT OrreryTargets NAMESPACE Orrery:: DESTINATION ${package_folder} COMPONENT library)
write_basic_package_version_file(OrreryConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES OrreryConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/OrreryConfigVersion.cmake
        DESTINATION ${package_folder} COMPONENT library)

# Installs a header and all that it includes under orrery/, where their includes then point.
function(install_header header)
  get_property(installed GLOBAL PROPERTY installed_headers)
  if(header IN_LIST installed)
    return()
  endif()
  set_property(GLOBAL APPEND PROPERTY installed_headers ${header})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${header})
  file(READ ${PROJECT_SOURCE_DIR}/${header} text)
  string(REGEX MATCHALL "#include \"[^\"]+" includes "${text}")
  string(REPLACE "#include \"" "#include \"orrery/" text "${text}")
  string(REGEX REPLACE "^client/library/(orrery.h)$" "\\1" name ${header})
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/include/orrery/${name} "${text}")
  list(TRANSFORM includes REPLACE "#include \"" "")
  foreach(included ${includes})
    install_header(${included})
  endforeach()
endfunction()

file(REMOVE_RECURSE ${CMAKE_CURRENT_BINARY_DIR}/include)
install_header(client/library/orrery.h)
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/include/ TYPE INCLUDE COMPONENT library)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/proto/orrery
        DESTINATION ${CMAKE_INSTALL_DATADIR}/orrery/proto COMPONENT library)
