find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# The one driver. The command and libtenet both hold it, so neither needs the other.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS library/*.cpp)
add_library(tenet_driver OBJECT ${sources})
tenet_unity(tenet_driver)
tenet_embed(tenet_driver example_programs ${PROJECT_SOURCE_DIR}/examples/*.tenet)
target_compile_definitions(tenet_driver PUBLIC TENET_BUILDING_LIBRARY)
target_include_directories(tenet_driver PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(tenet_driver PUBLIC tenet_fuzz tenet_verify)

file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp cli/*/*.cpp viewer/*.cpp)
add_executable(tenet ${sources})
tenet_unity(tenet APART cli/arguments.cpp)
tenet_embed(tenet viewer_files ${CMAKE_CURRENT_SOURCE_DIR}/viewer/page/*)
target_link_libraries(tenet PRIVATE tenet_driver CLI11::CLI11 nlohmann_json::nlohmann_json ZLIB::ZLIB)
add_subdirectory(viewer/graphviz)

# This runs once per process, and optimising CLI11 would double its time to compile.
set_source_files_properties(cli/arguments.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_compile_definitions(tenet PRIVATE TENET_VERSION="${PROJECT_VERSION}")

# The same program, small enough to carry to another machine with its libraries.
add_executable(tenet_portable EXCLUDE_FROM_ALL $<TARGET_OBJECTS:tenet>)
set_target_properties(tenet_portable PROPERTIES TENET_STATIC_LLVM ON LINKER_LANGUAGE CXX)
target_link_libraries(tenet_portable PRIVATE tenet_driver ZLIB::ZLIB)
target_link_options(tenet_portable PRIVATE -Wl,--gc-sections -Wl,--as-needed)

# The library. It exports only what tenet/*.h declares, and its users need no other headers.
add_library(tenet_api SHARED)
add_library(tenet::tenet ALIAS tenet_api)
set_target_properties(tenet_api PROPERTIES OUTPUT_NAME tenet SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                                           LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_compile_features(tenet_api PUBLIC cxx_std_20)
target_include_directories(tenet_api PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}> $<INSTALL_INTERFACE:include>)
target_link_libraries(tenet_api PRIVATE tenet_driver)
target_link_options(tenet_api PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/library/exports.map)
if(TARGET tenet_mpi)
  add_dependencies(tenet_api tenet_mpi)
endif()
