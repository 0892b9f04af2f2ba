find_package(fmt REQUIRED GLOBAL)

tenet_library(ir PUBLIC fmt::fmt)
