add_subdirectory(backend)

# These use only the installed headers.
foreach(source digits/train digits/data_parallel gpt2/gpt2)
  get_filename_component(name ${source} NAME)
  add_executable(${name} ${source}.cpp)
  target_link_libraries(${name} PRIVATE tenet::tenet)
endforeach()
