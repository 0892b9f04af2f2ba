find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
find_library(MPFR_LIBRARY mpfr REQUIRED)
find_path(MPFR_INCLUDE_DIR mpfr.h REQUIRED)
include(GoogleTest)

# Suites whose names start with Slow get the label `slow`, which the sanitizer run skips.
function(discover_tests name)
  set(options TEST_PREFIX ${name}. WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} DISCOVERY_MODE PRE_TEST
              DISCOVERY_TIMEOUT 60)
  gtest_discover_tests(${name}_test TEST_FILTER -Slow* ${options})
  gtest_discover_tests(${name}_test TEST_FILTER Slow* ${options} PROPERTIES LABELS slow)
endfunction()

# One executable for each of these folders, with its name.
foreach(folder ir rules passes backends backends/gpu verify verify/validate front fuzz api/library)
  cmake_path(GET folder FILENAME layer)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${layer}_test ${sources})
  tenet_unity(${layer}_test)
  if(TARGET tenet_${layer})
    target_link_libraries(${layer}_test PRIVATE tenet_${layer})
  endif()
  target_link_libraries(${layer}_test PRIVATE GTest::gtest_main GTest::gmock rapidcheck)
  # Test bodies only call the libraries; optimising them would double the build for nothing.
  target_compile_options(${layer}_test PRIVATE -O0)
  discover_tests(${layer})
endforeach()

target_include_directories(ir_test SYSTEM PRIVATE ${MPFR_INCLUDE_DIR})
target_link_libraries(ir_test PRIVATE ${MPFR_LIBRARY})

target_link_libraries(verify_test PRIVATE z3::libz3)
# The validators watch whole compilations, and share no code with the tests of the prover.
target_link_libraries(validate_test PRIVATE tenet_verify tenet_fuzz)

# These start the driver, and so cannot share a process with the tests that fork workers.
target_link_libraries(gpu_test PRIVATE tenet_backends)
find_path(CUDA_INCLUDE_DIR cuda.h HINTS $ENV{CONDA_PREFIX}/targets/x86_64-linux/include PATHS /usr/local/cuda/include)
if(CUDA_INCLUDE_DIR)
  target_include_directories(gpu_test SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
endif()

# The importer is tested on the cases that the onnx Python package installs.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
if(NOT ONNX_TEST_DATA)
  execute_process(COMMAND ${Python3_EXECUTABLE} -c "import onnx; print(onnx.__path__[0], end='')"
                  OUTPUT_VARIABLE onnx_package COMMAND_ERROR_IS_FATAL ANY)
  set(ONNX_TEST_DATA ${onnx_package}/backend/test/data CACHE PATH "The onnx package's test cases")
endif()
target_compile_definitions(front_test PRIVATE ONNX_TEST_DATA="${ONNX_TEST_DATA}")

# The library is tested through its installed headers alone.
target_link_libraries(library_test PRIVATE tenet::tenet)
foreach(program like_numpy ranks)
  add_executable(${program} api/library/programs/${program}.cpp)
  target_link_libraries(${program} PRIVATE tenet::tenet)
  target_compile_options(${program} PRIVATE -O0)
endforeach()
set(programs ${CMAKE_CURRENT_SOURCE_DIR}/api/library/programs)
add_test(NAME library.like_numpy COMMAND Python3::Interpreter ${programs}/like_numpy.py $<TARGET_FILE:like_numpy>)
if(TARGET tenet_mpi)
  add_test(NAME library.ranks COMMAND Python3::Interpreter ${programs}/ranks.py ${MPIEXEC_EXECUTABLE} $<TARGET_FILE:ranks>)
  set_tests_properties(library.ranks PROPERTIES LABELS slow PROCESSORS 2)
endif()

add_executable(layers_test layers/layers_test.cpp)
target_link_libraries(layers_test PRIVATE tenet_ir GTest::gtest_main)
target_compile_options(layers_test PRIVATE -O0)
add_test(NAME layers COMMAND layers_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

# The command's tests run the real binary.
find_package(nlohmann_json REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS api/cli/*.cpp)
add_executable(cli_test ${sources})
tenet_unity(cli_test)
add_dependencies(cli_test tenet)
target_link_libraries(cli_test PRIVATE tenet_front GTest::gtest_main GTest::gmock nlohmann_json::nlohmann_json)
target_compile_options(cli_test PRIVATE -O0)
target_compile_definitions(cli_test PRIVATE TENET_BINARY="$<TARGET_FILE:tenet>")
discover_tests(cli)

# File tests need no rebuild.
find_program(LIT lit REQUIRED)
find_program(FILE_CHECK FileCheck HINTS $ENV{CONDA_PREFIX}/libexec/llvm REQUIRED)
cmake_path(GET FILE_CHECK PARENT_PATH llvm_utilities)
add_test(NAME files COMMAND ${LIT} --verbose --workers 1 ${CMAKE_CURRENT_SOURCE_DIR}/files)
set_tests_properties(files PROPERTIES ENVIRONMENT "TENET_BUILD=${PROJECT_BINARY_DIR};LLVM_UTILITIES=${llvm_utilities}")

add_test(NAME search_paths COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/linking/search_paths.py
         ${CMAKE_READELF} ${PROJECT_BINARY_DIR})
add_test(NAME checked_c COMMAND checked_c 30)
set_tests_properties(checked_c PROPERTIES LABELS slow)
add_test(NAME planted_faults_apply COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/bench/planted_faults.py --dry-run)
add_test(NAME gpu_workloads COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/bench/gpu_checks.py --tenet $<TARGET_FILE:tenet> --quick)
set_tests_properties(gpu_workloads PROPERTIES LABELS slow)
foreach(backend eval llvm)
  add_test(NAME onnx_suite_${backend} COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/bench/onnx_suite.py
           --tenet $<TARGET_FILE:tenet> --backend ${backend})
  set_tests_properties(onnx_suite_${backend} PROPERTIES LABELS slow PROCESSORS 2)
endforeach()
# Outside commands are tested with the onnx package's own evaluator.
target_compile_definitions(cli_test PRIVATE PYTHON_BINARY="${Python3_EXECUTABLE}")

add_test(NAME manual COMMAND Python3::Interpreter -B -m pytest -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/manual)
set_tests_properties(manual PROPERTIES LABELS slow
                     ENVIRONMENT "TENET_BUILD=${PROJECT_BINARY_DIR};TENET_CXX=${CMAKE_CXX_COMPILER}")

if(TENET_PYTHON)
  file(GLOB parts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/api/python api/python/test_*.py)
  list(TRANSFORM parts REPLACE "^test_(.*)\\.py$" "\\1")
  list(REMOVE_ITEM parts gradient_sweep)  # it needs PyTorch, which `./run test-full` provides
  foreach(part IN LISTS parts)
    add_test(NAME python.${part} COMMAND Python3::Interpreter -B -m pytest -p no:cacheprovider
             ${CMAKE_CURRENT_SOURCE_DIR}/api/python/test_${part}.py)
    set_tests_properties(python.${part} PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
  endforeach()
endif()
# Only so that it is linted: the tests of installation build it from outside.
add_executable(consumer EXCLUDE_FROM_ALL install/consumer/consumer.cpp)
target_link_libraries(consumer PRIVATE tenet::tenet)
