find_package(LLVM REQUIRED CONFIG)
if(LLVM_VERSION_MAJOR LESS 22)
  message(FATAL_ERROR "Tenet needs LLVM 22 or later, and found ${LLVM_PACKAGE_VERSION}")
endif()
find_package(OpenMP REQUIRED COMPONENTS CXX)

tenet_library(backends PUBLIC tenet_passes PRIVATE LLVM OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
target_include_directories(tenet_backends SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
# Cached code counts only for the compiler that made it.
tenet_fingerprint(tenet_backends compiler_fingerprint ir rules passes backends)
