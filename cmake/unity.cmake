# Half of a file's time to compile goes to headers and template instances that its neighbours need too.

option(TENET_UNITY "Compile each folder as one translation unit" ON)

# tenet_unity(TARGET [APART files...])
# Compiles the sources that TARGET has so far in batches: one for each folder of a layer, with all that is under it.
# So file-local names must be unique there.
function(tenet_unity target)
  cmake_parse_arguments(UNITY "" "" APART ${ARGN})
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} OUTPUT_VARIABLE file)
    if(file IN_LIST UNITY_APART)
      continue()
    endif()
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(REGEX MATCH "^[^/]+(/[^/]+)?" folder ${folder})
    string(MAKE_C_IDENTIFIER ${folder} batch)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${batch})
  endforeach()
  # GCC takes a batch's files for headers, in which a class may hold no type of an unnamed namespace.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  # Relative paths let a second clone build from the first one's cache.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${TENET_UNITY} UNITY_BUILD_MODE GROUP UNITY_BUILD_RELOCATABLE ON)
endfunction()
