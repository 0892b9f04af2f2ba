find_package(benchmark REQUIRED)

add_executable(microbench microbench.cpp)
target_link_libraries(microbench PRIVATE tenet_front benchmark::benchmark_main)
