find_package(ONNX REQUIRED GLOBAL)

# The messages alone: the rest of the library registers every operator's schema, which slows each start.
tenet_library(front PUBLIC tenet_ir PRIVATE ONNX::onnx_proto protobuf::libprotobuf)
if(TARGET tenet_backends)
  target_link_libraries(tenet_front PUBLIC tenet_backends)
endif()
