find_package(ONNX REQUIRED GLOBAL)

# The messages alone: the rest of the library registers every operator's schema, which slows each start.
tenet_library(front PUBLIC tenet_backends PRIVATE ONNX::onnx_proto protobuf::libprotobuf)
