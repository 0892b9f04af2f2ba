find_package(LLVM REQUIRED CONFIG)
find_package(absl REQUIRED CONFIG)
find_package(fmt REQUIRED GLOBAL)
find_package(OpenMP REQUIRED COMPONENTS CXX)

# Every layer may use LLVM's Support library and Abseil's strings, which the compiler and ONNX bring anyway.
# OpenMP is only asked how many threads the user allows.
tenet_library(support PUBLIC $<IF:$<BOOL:$<TARGET_PROPERTY:TENET_STATIC_LLVM>>,LLVMSupport,LLVM> absl::strings fmt::fmt
              PRIVATE $<LINK_ONLY:OpenMP::OpenMP_CXX> ${CMAKE_DL_LIBS})
target_include_directories(tenet_support SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS})
