# Compiler settings that every target shares.

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)  # clang-tidy rejects GCC's scanning flags
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# With a base directory, a second clone builds from the first one's cache.
find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE} base_dir=${PROJECT_SOURCE_DIR} hash_dir=false)
endif()

# The evaluator promises one rounding per op, so nothing here may be contracted.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-sign-compare -ffp-contract=off
                    -fno-semantic-interposition)
if(TENET_WERROR)
  add_compile_options(-Werror)
endif()

if(TENET_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
    # Clang leaves vptr out of `undefined`. JIT code carries no type signatures for `function`.
    list(APPEND sanitizers -fsanitize=vptr -fno-sanitize=function)
  endif()
  add_compile_options(${sanitizers} -D_GLIBCXX_ASSERTIONS)
  add_link_options(${sanitizers})
endif()
if(TENET_LIBFUZZER)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
