find_package(benchmark REQUIRED)
add_executable(kernel_bench kernel_bench.cc)
target_link_libraries(kernel_bench PRIVATE orrery_engine benchmark::benchmark_main)
