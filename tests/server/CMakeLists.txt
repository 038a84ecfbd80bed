orrery_test(server_test FOLDERS unit LIBRARIES orrery_server orrery_client)

add_executable(soak soak/soak.cc soak/shop.cc)
target_compile_options(soak PRIVATE -O0)
target_link_libraries(soak PRIVATE orrery_client)

# test_install.py builds the example against the installed library. This gives clang-tidy its flags.
add_library(example OBJECT EXCLUDE_FROM_ALL example/example.cc)
target_include_directories(example SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/deploy/package/include)
