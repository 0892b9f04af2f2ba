# It links nothing else of Tenet's, so it can share no arithmetic with what it tests.
find_package(fmt REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(tenet_simulator MODULE ${sources})
tenet_unity(tenet_simulator)
target_include_directories(tenet_simulator PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tenet_simulator PRIVATE fmt::fmt)
set_target_properties(tenet_simulator PROPERTIES CXX_VISIBILITY_PRESET hidden
                                                 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
