#include "front/onnx/model.h"

#include <fcntl.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>

#include <algorithm>
#include <cstring>

#include "front/formats/foreign_files.h"
#include "front/onnx/order.h"
#include "front/onnx/proto.h"
#include "front/onnx/spelling.h"
#include "front/onnx/stored_weights.h"
#include "support/error_context.h"

namespace tenet::onnx {
namespace {

namespace fs = std::filesystem;
using ::onnx::AttributeProto;
using ::onnx::TensorProto;

constexpr int kReadBlock = 1 << 18;
constexpr const char* kNotATensor = "a value that is not a tensor";

/// ONNX binds a node to the highest version of its domain that is listed.
template <class Imports>
int64_t highest_default_opset(const Imports& imports) {
  int64_t highest = 0;
  for (const auto& opset : imports) {
    if (is_default_domain(opset.domain())) highest = std::max<int64_t>(highest, opset.version());
  }
  return highest;
}

bool is_single_vector(const ::onnx::ValueInfoProto& value) {
  const auto& shape = value.type().tensor_type().shape();
  return shape.dim_size() == 1 && shape.dim(0).dim_value() == 1;
}

/// Whether it is a Constant of a type that Tenet lacks.
bool is_foreign_constant(const ::onnx::NodeProto& node) {
  if (node.op_type() != "Constant" || !is_default_domain(node.domain())) return false;
  if (node.attribute_size() != 1 || node.output_size() != 1) return false;
  const AttributeProto& value = node.attribute(0);
  return value.name().starts_with("value_string") || (value.has_t() && !dtype_of(value.t().data_type()));
}

std::string qualified_type(const std::string& domain, const std::string& name, const std::string& overload) {
  return (is_default_domain(domain) ? "" : domain + ".") + name + (overload.empty() ? "" : ":" + overload);
}

constexpr std::string_view kUnparsed =
    "it is not an ONNX model, or it is truncated, nested too deeply or larger than 2 GiB";

void expect_graph(const ::onnx::ModelProto& proto) {
  if (!proto.has_graph()) fail("it is not an ONNX model: it has no graph");
}

class Reader {
 public:
  explicit Reader(fs::path file, bool maps_files = false) : file_(std::move(file)), maps_files_(maps_files) {}

  /// The `raw_data` of a tensor, which its message lacks, is this part of the model's file.
  void map_tensor(const TensorProto& tensor, const std::shared_ptr<const FileBytes>& file,
                  std::string_view bytes) {
    model_.mapped_files.emplace(file_, file);
    if (tensor.data_location() != TensorProto::EXTERNAL) raw_data_.emplace(&tensor, bytes);
  }

  Model read(::onnx::ModelProto& proto) {
    model_.opset = default_opset(proto);
    Body whole = body(*proto.mutable_graph());
    const std::set<std::string_view> kept(whole.inputs.begin(), whole.inputs.end());
    model_.initializers = std::move(whole.initializers);
    model_.nodes = std::move(whole.nodes);
    std::set<std::string_view> listed;
    for (const std::string& name : whole.outputs) {
      if (listed.insert(name).second) model_.outputs.push_back(name);
    }
    // Before IR version 4 every weight had to be listed as an input, and so none counts as one.
    const bool lists_weights = proto.has_ir_version() && proto.ir_version() < 4;
    for (const auto& input : proto.graph().input()) {
      if (lists_weights && model_.initializers.contains(input.name())) continue;
      if (kept.contains(input.name())) model_.inputs.push_back(input_spec(input));
    }
    for (const auto& output : proto.graph().output()) {
      if (output.type().value_case() != ::onnx::TypeProto::VALUE_NOT_SET && !output.type().has_tensor_type())
        model_.unsupported.emplace_back(kNotATensor, fmt::format("output {:?}", output.name()));
    }
    for (const auto* values : {&proto.graph().output(), &proto.graph().value_info()}) {
      for (const auto& value : *values) {
        if (dtype_of(value.type().tensor_type().elem_type()))
          model_.declared.emplace(value.name(), input_spec(value));
      }
    }
    for (const auto& opset : proto.opset_import()) {
      if (!is_default_domain(opset.domain())) model_.other_opsets.emplace(opset.domain(), opset.version());
    }
    for (auto& each : *proto.mutable_functions()) {
      const std::string type = qualified_type(each.domain(), each.name(), each.overload());
      if (!model_.functions.emplace(type, function(each)).second) fail("two functions are named {:?}", type);
    }
    return std::move(model_);
  }

  Function function(::onnx::FunctionProto& proto) {
    Function result{.opset = highest_default_opset(proto.opset_import()),
                    .body = {.inputs = {proto.input().begin(), proto.input().end()},
                             .outputs = {proto.output().begin(), proto.output().end()}}};
    for (auto& node : *proto.mutable_node()) result.body.nodes.push_back(operation(node));
    sort_nodes(result.body.nodes);
    for (AttributeProto& given : *proto.mutable_attribute_proto())
      result.defaults[given.name()] = attribute(given, {.name = proto.name()});
    return result;
  }

  std::optional<Operation> supported_operation(::onnx::NodeProto& proto) {
    Operation node = operation(proto);
    return model_.unsupported.empty() ? std::optional(std::move(node)) : std::nullopt;
  }

 private:
  /// A stored value of a type that Tenet lacks is dropped if nothing reads it, and so is an input of its
  /// name. The recursion through subgraphs is no deeper than protobuf's own limit on nesting.
  Body body(::onnx::GraphProto& graph) {
    Body result;
    for (const auto& input : graph.input()) {
      result.inputs.push_back(input.name());
      if (is_single_vector(input)) result.single_vectors.insert(input.name());
    }
    for (const auto& output : graph.output()) result.outputs.push_back(output.name());
    std::vector<::onnx::NodeProto*> foreign;
    for (auto& node : *graph.mutable_node())
      is_foreign_constant(node) ? foreign.push_back(&node) : result.nodes.push_back(operation(node));
    const std::set<std::string> read = names_read(result);
    for (::onnx::NodeProto* node : foreign) {
      if (read.contains(node->output(0))) result.nodes.push_back(operation(*node));
    }
    sort_nodes(result.nodes);

    std::set<std::string> passed_over;
    // Of two initializers with one name the later counts, as in ONNX Runtime.
    const auto store = [&](auto& tensor, const TensorProto& values) {
      // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): `take` empties the tensor
      const std::string name = values.name();
      if (dtype_of(values.data_type()) || read.contains(name)) {
        result.initializers[name] = take(tensor, fmt::format("initializer {:?}", name));
      } else {
        passed_over.insert(name);
      }
    };
    for (TensorProto& tensor : *graph.mutable_initializer()) store(tensor, tensor);
    for (const auto& sparse : graph.sparse_initializer()) store(sparse, sparse.values());
    // ONNX Runtime treats a Constant as a later initializer, so it wins too.
    for (const Operation& node : result.nodes) {
      if (node.type == "Constant" && !node.outputs.empty()) result.initializers.erase(node.outputs.front());
    }
    std::erase_if(result.inputs, [&](const std::string& name) { return passed_over.contains(name); });
    return result;
  }

  Subgraph subgraph(::onnx::GraphProto& graph, const Operation& node) {
    // Only an operator that ONNX defines by a function needs the bytes. A branch or loop may hold large
    // weights.
    const bool is_control = node.type == "If" || node.type == "Loop" || node.type == "Scan";
    std::string serialized = is_control ? "" : graph.SerializeAsString();
    auto result = std::make_shared<Body>(body(graph));
    result->serialized = std::move(serialized);
    return result;
  }

  std::optional<DType> supported(int64_t data_type, const std::string& where) {
    const std::optional<DType> dtype = dtype_of(data_type);
    if (!dtype) model_.unsupported.emplace_back("the type " + data_type_name(data_type), where);
    return dtype;
  }

  /// Frees the message's copy of the values, so that the next tensor can reuse its memory.
  Array take(TensorProto& tensor, const std::string& where) {
    const std::optional<DType> dtype = supported(tensor.data_type(), where);
    if (!dtype) return {};
    Array values = in_context(where, [&] {
      if (const auto bytes = raw_data_.find(&tensor); bytes != raw_data_.end())
        return values_of(tensor, *dtype, *model_.mapped_files.at(file_), bytes->second);
      return values_of(tensor, *dtype, file_, maps_files_ ? &model_.mapped_files : nullptr);
    });
    TensorProto().Swap(&tensor);
    return values;
  }

  Array take(const ::onnx::SparseTensorProto& tensor, const std::string& where) {
    const std::optional<DType> dtype = supported(tensor.values().data_type(), where);
    return dtype ? in_context(where, [&] { return values_of(tensor, *dtype, file_); }) : Array();
  }

  InputSpec input_spec(const ::onnx::ValueInfoProto& input) {
    InputSpec spec{.name = input.name(), .optional = model_.initializers.contains(input.name())};
    const std::string where = fmt::format("input {:?}", spec.name);
    if (!input.type().has_tensor_type()) {
      model_.unsupported.emplace_back(kNotATensor, where);
      return spec;
    }
    const auto& type = input.type().tensor_type();
    spec.dtype = supported(type.elem_type(), where).value_or(DType::Void);
    if (type.has_shape()) spec.shape.emplace();
    for (const auto& dim : type.shape().dim()) {
      // Some exporters write an open size as -1, or as "?".
      if (dim.has_dim_value() && dim.dim_value() >= 0) {
        spec.shape->emplace_back(dim.dim_value());
      } else {
        spec.shape->emplace_back(dim.dim_param() == "?" ? std::string() : dim.dim_param());
      }
    }
    return spec;
  }

  Operation operation(::onnx::NodeProto& proto) {
    Operation node{.type = qualified_type(proto.domain(), proto.op_type(), proto.overload()),
                   .inputs = {proto.input().begin(), proto.input().end()},
                   .outputs = {proto.output().begin(), proto.output().end()},
                   .name = proto.name()};
    for (AttributeProto& given : *proto.mutable_attribute())
      node.attributes[given.name()] = attribute(given, node);
    return with_usual_spelling(std::move(node));
  }

  Attribute attribute(AttributeProto& proto, const Operation& node) {
    if (!proto.ref_attr_name().empty()) return Reference{proto.ref_attr_name()};
    switch (proto.type()) {
      case AttributeProto::INT: return proto.i();
      case AttributeProto::FLOAT: return proto.f();
      case AttributeProto::STRING: return proto.s();
      case AttributeProto::INTS: return Ints(proto.ints().begin(), proto.ints().end());
      case AttributeProto::FLOATS: return std::vector<float>(proto.floats().begin(), proto.floats().end());
      case AttributeProto::TENSOR: return take(*proto.mutable_t(), node.label());
      case AttributeProto::SPARSE_TENSOR: return take(proto.sparse_tensor(), node.label());
      case AttributeProto::STRINGS: return Names(proto.strings().begin(), proto.strings().end());
      case AttributeProto::GRAPH: return subgraph(*proto.mutable_g(), node);
      default: return {};
    }
  }

  fs::path file_;
  bool maps_files_;
  std::map<const TensorProto*, std::string_view> raw_data_;
  Model model_;
};

}  // namespace

std::string Operation::label() const {
  if (name.empty() && !outputs.empty()) return fmt::format("the node that gives {:?}", outputs.front());
  return fmt::format("node {:?}", name);
}

bool is_default_domain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

int64_t default_opset(const ::onnx::ModelProto& proto) { return highest_default_opset(proto.opset_import()); }

::onnx::ModelProto parse_model_file(const std::string& path) {
  refuse_foreign_file(path);
  // Parsing from the file, not from a copy of it, saves one pass over the weights.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail("cannot read it: {}", std::strerror(errno));
  google::protobuf::io::FileInputStream stream(descriptor, kReadBlock);
  stream.SetCloseOnDelete(true);
  ::onnx::ModelProto proto;
  const bool parsed = proto.ParseFromZeroCopyStream(&stream);
  if (stream.GetErrno() != 0) fail("cannot read it: {}", std::strerror(stream.GetErrno()));
  if (!parsed) fail("{}", kUnparsed);
  expect_graph(proto);
  return proto;
}

::onnx::ModelProto parse_model(std::string_view bytes) {
  ::onnx::ModelProto proto;
  if (!proto.ParseFromString(bytes)) fail("{}", kUnparsed);
  expect_graph(proto);
  return proto;
}

Model read_model(::onnx::ModelProto& proto, const fs::path& path) { return Reader(path).read(proto); }

Model read_model(const std::string& path) {
  return in_context(path, [&] {
    ::onnx::ModelProto proto = parse_model_file(path);
    return read_model(proto, path);
  });
}

Model map_model(const std::string& path) {
  const auto file = is_worth_mapping(path) ? std::make_shared<const FileBytes>(path, UINT64_MAX) : nullptr;
  return in_context(path, [&] {
    const std::optional<SplitModel> split = file ? split_off_weights(file->view()) : std::nullopt;
    ::onnx::ModelProto proto = split ? parse_model(split->rest) : parse_model_file(path);
    Reader reader(path, true);
    if (split) {
      for (const auto& [position, bytes] : split->weights)
        reader.map_tensor(proto.graph().initializer(position), file, bytes);
      page_out(file->share(file->view()), file->view().size());
    }
    return reader.read(proto);
  });
}

Model decode_model(std::string_view bytes) {
  ::onnx::ModelProto proto = parse_model(bytes);
  return read_model(proto, {});
}

std::optional<Operation> read_operation(::onnx::NodeProto& proto, const fs::path& path) {
  return Reader(path).supported_operation(proto);
}

Function read_function(::onnx::FunctionProto& proto) { return Reader({}).function(proto); }

}  // namespace tenet::onnx
