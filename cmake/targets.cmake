# tenet_library(NAME [EXCEPT folders...] [APART files...] [PUBLIC targets...] [PRIVATE targets...])
# Makes tenet_NAME from every source under the current folder.
function(tenet_library name)
  cmake_parse_arguments(LINK "" "" "EXCEPT;APART;PUBLIC;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  foreach(folder IN LISTS LINK_EXCEPT)
    file(GLOB_RECURSE excepted CONFIGURE_DEPENDS ${folder}/*.cpp)
    list(REMOVE_ITEM sources ${excepted})
  endforeach()
  add_library(tenet_${name} STATIC ${sources})
  tenet_unity(tenet_${name} APART ${LINK_APART})
  target_include_directories(tenet_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(tenet_${name} PUBLIC ${LINK_PUBLIC} PRIVATE ${LINK_PRIVATE})
endfunction()

# tenet_embed(TARGET FUNCTION GLOB)
# Defines `std::span<const EmbeddedFile> tenet::FUNCTION()` in TARGET, over the matching text files.
function(tenet_embed target function glob)
  file(GLOB files CONFIGURE_DEPENDS ${glob})
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DFUNCTION=${function} -DOUTPUT=${output}
            "-DFILES=${files}" -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    DEPENDS ${files} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()

# tenet_fingerprint(TARGET FUNCTION FOLDER...)
# Defines `std::string_view tenet::FUNCTION()` in TARGET: a hash of the sources under these top-level folders.
function(tenet_fingerprint target function)
  foreach(folder IN LISTS ARGN)
    set(base ${PROJECT_SOURCE_DIR}/${folder})
    file(GLOB_RECURSE found CONFIGURE_DEPENDS ${base}/*.cpp ${base}/*.h ${base}/*.tenet)
    list(APPEND files ${found})
  endforeach()
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DFUNCTION=${function} -DOUTPUT=${output} "-DFILES=${files}"
            -P ${PROJECT_SOURCE_DIR}/cmake/fingerprint.cmake
    DEPENDS ${files} ${PROJECT_SOURCE_DIR}/cmake/fingerprint.cmake
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()
