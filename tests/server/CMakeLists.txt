orrery_test(server_test FOLDERS unit LIBRARIES orrery_server orrery_client)

add_executable(soak soak/soak.cc soak/shop.cc)
target_compile_options(soak PRIVATE -O0)
target_link_libraries(soak PRIVATE orrery_client)
