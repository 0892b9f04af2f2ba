find_package(ONNX REQUIRED GLOBAL)
find_package(ZLIB REQUIRED GLOBAL)
find_package(nlohmann_json REQUIRED)

# The messages alone: the rest of the library registers every operator's schema, which slows each start.
tenet_library(front PUBLIC tenet_backends PRIVATE ONNX::onnx_proto protobuf::libprotobuf ZLIB::ZLIB
              nlohmann_json::nlohmann_json)
