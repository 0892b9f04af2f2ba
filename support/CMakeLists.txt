find_package(LLVM REQUIRED CONFIG)

# LLVM has the hash function.
tenet_library(support PRIVATE fmt::fmt $<IF:$<BOOL:$<TARGET_PROPERTY:TENET_STATIC_LLVM>>,LLVMSupport,LLVM>)
target_include_directories(tenet_support SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
