tenet_library(ir PUBLIC tenet_support)
tenet_embed(tenet_ir library_files ${CMAKE_CURRENT_SOURCE_DIR}/library/*.tenet)
