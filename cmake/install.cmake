# bin/tenet, lib/, include/tenet and the CMake package. They find each other wherever the prefix is moved.

include(CMakePackageConfigHelpers)

set(plugins tenet_simulator)
foreach(optional tenet_mpi tenet_graphviz)
  if(TARGET ${optional})
    list(APPEND plugins ${optional})
  endif()
endforeach()
# To make room for another RPATH, CMake would pad the build's with empty entries, which mean the current folder.
set_target_properties(tenet tenet_api ${plugins} PROPERTIES INSTALL_RPATH $ORIGIN/../lib BUILD_WITH_INSTALL_RPATH ON)
if(TARGET _native)
  set_target_properties(_native PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
  file(CREATE_LINK ../../lib ${PROJECT_BINARY_DIR}/python/tenet/lib SYMBOLIC)
endif()
if(TARGET tenet_graphviz)
  # Its layouts lie in a folder of their own, which CMake drops if that is within the checkout.
  cmake_path(GET GRAPHVIZ_gvplugin_core PARENT_PATH layouts)
  set_property(TARGET tenet_graphviz APPEND PROPERTY INSTALL_RPATH ${layouts})
endif()
set_target_properties(tenet_api PROPERTIES EXPORT_NAME tenet)

install(TARGETS tenet ${plugins} RUNTIME DESTINATION bin COMPONENT runtime LIBRARY DESTINATION lib COMPONENT runtime)
install(TARGETS tenet_api EXPORT tenet LIBRARY DESTINATION lib COMPONENT runtime NAMELINK_COMPONENT development)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/api/tenet DESTINATION include COMPONENT development)
install(EXPORT tenet NAMESPACE tenet:: FILE tenet-targets.cmake DESTINATION lib/cmake/tenet COMPONENT development)

write_basic_package_version_file(${PROJECT_BINARY_DIR}/tenet-config-version.cmake COMPATIBILITY AnyNewerVersion)
configure_file(${CMAKE_CURRENT_LIST_DIR}/tenet-config.cmake.in tenet-config.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tenet-config.cmake ${PROJECT_BINARY_DIR}/tenet-config-version.cmake
        DESTINATION lib/cmake/tenet COMPONENT development)
