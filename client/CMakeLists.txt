add_subdirectory(library)
add_subdirectory(sources)
add_subdirectory(cli)
