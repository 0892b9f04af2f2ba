find_package(benchmark REQUIRED)

add_executable(microbench microbench.cpp)
target_link_libraries(microbench PRIVATE tenet_front benchmark::benchmark_main)

add_executable(rewriter_bench rewriter_bench.cpp index_expressions.cpp)
target_link_libraries(rewriter_bench PRIVATE tenet_rules benchmark::benchmark)

find_package(OpenMP REQUIRED COMPONENTS CXX)
find_library(MPFR_LIBRARY mpfr REQUIRED)
add_executable(accuracy accuracy.cpp)
target_link_libraries(accuracy PRIVATE tenet_backends OpenMP::OpenMP_CXX ${MPFR_LIBRARY})

add_executable(train_step train_step.cpp)
target_include_directories(train_step PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(train_step PRIVATE tenet::tenet)
