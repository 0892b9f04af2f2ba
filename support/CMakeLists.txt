find_package(LLVM REQUIRED CONFIG)
find_package(absl REQUIRED CONFIG)

# Every layer may use LLVM's Support library and Abseil's strings, which the compiler and ONNX bring anyway.
tenet_library(support PUBLIC $<IF:$<BOOL:$<TARGET_PROPERTY:TENET_STATIC_LLVM>>,LLVMSupport,LLVM> absl::strings
              PRIVATE fmt::fmt)
target_include_directories(tenet_support SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS})
