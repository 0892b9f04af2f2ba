find_package(ONNX REQUIRED GLOBAL)

tenet_library(front PUBLIC tenet_backends PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
