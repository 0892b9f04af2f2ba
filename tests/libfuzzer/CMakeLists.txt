# A libFuzzer target for each parser. Without TENET_LIBFUZZER they are only compiled, so that they stay current.
foreach(parser programs rules arrays actions)
  if(TENET_LIBFUZZER)
    add_executable(${parser}_libfuzzer ${parser}.cpp)
    target_link_options(${parser}_libfuzzer PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${parser}_libfuzzer OBJECT ${parser}.cpp)
  endif()
  target_link_libraries(${parser}_libfuzzer PRIVATE tenet_ir)
endforeach()

target_link_libraries(rules_libfuzzer PRIVATE tenet_rules)
target_link_libraries(actions_libfuzzer PRIVATE tenet_passes)
# The rest of its library would take long to build, and is not used.
target_sources(arrays_libfuzzer PRIVATE ${PROJECT_SOURCE_DIR}/front/formats/npy.cpp)
