find_package(fmt REQUIRED GLOBAL)

tenet_library(ir PUBLIC fmt::fmt)
tenet_embed(tenet_ir math_files ${CMAKE_CURRENT_SOURCE_DIR}/math/*.tenet)
