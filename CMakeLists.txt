cmake_minimum_required(VERSION 3.25)
# C is enabled because LLVM's package runs C checks.
project(tenet VERSION 0.1.0 LANGUAGES C CXX)

option(TENET_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TENET_BENCHMARKS "Build the micro-benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(TENET_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(TENET_LIBFUZZER "Build the libFuzzer targets, with Clang" OFF)
option(TENET_WERROR "Treat warnings as errors" OFF)

include(cmake/toolchain.cmake)
include(cmake/targets.cmake)

foreach(layer ir rules passes backends verify front fuzz api)
  add_subdirectory(${layer})
endforeach()

if(TENET_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
if(TENET_TESTS OR TENET_LIBFUZZER)
  add_subdirectory(tests/libfuzzer)
endif()
if(TENET_BENCHMARKS)
  add_subdirectory(bench)
endif()
