find_package(ONNX REQUIRED GLOBAL)
find_package(libzip REQUIRED CONFIG)
find_package(nlohmann_json REQUIRED)

tenet_library(front PUBLIC tenet_backends PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf libzip::zip
              nlohmann_json::nlohmann_json)
