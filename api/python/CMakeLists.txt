find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind 2.12 CONFIG REQUIRED)

# The build folder holds a package that can be imported, in python/.
set(package ${PROJECT_BINARY_DIR}/python/tenet)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_native NB_SUPPRESS_WARNINGS ${sources})
tenet_unity(_native)
target_include_directories(_native PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(_native PRIVATE tenet::tenet)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/lib)

file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tenet tenet/*.py tenet/py.typed)
foreach(file IN LISTS files)
  configure_file(tenet/${file} ${package}/${file} COPYONLY)
  install(FILES tenet/${file} DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
endforeach()
nanobind_add_stub(tenet_python MODULE _native OUTPUT ${package}/_native.pyi PYTHON_PATH ${package}
                  PATTERN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/stub_patterns.txt DEPENDS _native)

install(TARGETS _native LIBRARY DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
install(FILES ${package}/_native.pyi DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
