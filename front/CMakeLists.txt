find_package(ONNX REQUIRED GLOBAL)
find_package(ZLIB REQUIRED GLOBAL)
find_package(nlohmann_json REQUIRED)

tenet_library(front PUBLIC tenet_backends PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf ZLIB::ZLIB
              nlohmann_json::nlohmann_json)
