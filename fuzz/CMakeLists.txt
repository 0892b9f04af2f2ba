find_package(Threads REQUIRED)

tenet_library(fuzz PUBLIC tenet_front tenet_verify PRIVATE Threads::Threads)
tenet_embed(tenet_fuzz conformance_programs ${CMAKE_CURRENT_SOURCE_DIR}/conformance/*.tenet)
tenet_embed(tenet_fuzz fuzzing_law_files ${CMAKE_CURRENT_SOURCE_DIR}/rules/laws.rules)
tenet_embed(tenet_fuzz bug_report_scripts ${CMAKE_CURRENT_SOURCE_DIR}/triage/scripts/*.in)
