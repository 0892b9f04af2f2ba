find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(tenet ${sources})
tenet_embed(tenet example_programs ${PROJECT_SOURCE_DIR}/examples/*.tenet)
target_link_libraries(tenet PRIVATE tenet_fuzz tenet_verify CLI11::CLI11 nlohmann_json::nlohmann_json)

# This runs once per process, and optimising CLI11 would double its time to compile.
set_source_files_properties(cli/arguments.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(cli/arguments.cpp cli/proof_sarif.cpp
                            PROPERTIES COMPILE_DEFINITIONS TENET_VERSION="${PROJECT_VERSION}")

# The same program, small enough to carry to another machine with its libraries.
add_executable(tenet_portable EXCLUDE_FROM_ALL $<TARGET_OBJECTS:tenet>)
set_target_properties(tenet_portable PROPERTIES TENET_STATIC_LLVM ON LINKER_LANGUAGE CXX)
target_link_libraries(tenet_portable PRIVATE tenet_fuzz tenet_verify)
target_link_options(tenet_portable PRIVATE -Wl,--gc-sections -Wl,--as-needed)
