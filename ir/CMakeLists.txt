find_package(fmt REQUIRED GLOBAL)
find_package(OpenMP REQUIRED COMPONENTS CXX)

# OpenMP is only asked how many threads the user allows.
tenet_library(ir PUBLIC tenet_support fmt::fmt PRIVATE $<LINK_ONLY:OpenMP::OpenMP_CXX>)
tenet_embed(tenet_ir math_files ${CMAKE_CURRENT_SOURCE_DIR}/math/*.tenet)
