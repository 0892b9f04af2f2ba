#include "front/optimizer/writer.h"

#include <ranges>
#include <unordered_set>

#include "support/error.h"
#include "support/file_batch.h"
#include "support/file_bytes.h"
#include "support/limits.h"

namespace tenet::optimizer {
namespace {

namespace fs = std::filesystem;
using ::onnx::TensorProto;

/// ONNX's shape inference cannot read a tensor that is in another file, so small ones stay in the model.
constexpr size_t kLeastExternalBytes = 1024;
/// So that a runtime can map the weights.
constexpr uint64_t kExternalAlignment = 4096;

class NamePool {
 public:
  void reserve(const std::string& name) { taken_.insert(name); }
  bool contains(const std::string& name) const { return taken_.contains(name); }
  /// `stem` itself if that is free.
  std::string unique(const std::string& stem) {
    std::string name = stem;
    while (!taken_.insert(name).second) name = fmt::format("{}_{}", stem, ++suffixes_[stem]);
    return name;
  }

 private:
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, int64_t> suffixes_;
};

void reserve_value_names(const ::onnx::GraphProto& graph, NamePool& pool) {
  for (const auto& input : graph.input()) pool.reserve(input.name());
  for (const auto& tensor : graph.initializer()) pool.reserve(tensor.name());
  for (const auto& sparse : graph.sparse_initializer()) pool.reserve(sparse.values().name());
  for (const auto& value : graph.value_info()) pool.reserve(value.name());
  for (const ::onnx::NodeProto& node : graph.node()) {
    for (const std::string& name : node.output()) pool.reserve(name);
    for_each_subgraph(node, [&](const ::onnx::GraphProto& inner) { reserve_value_names(inner, pool); });
  }
}

template <class Message>
void keep_only(google::protobuf::RepeatedPtrField<Message>& messages, const auto& is_kept) {
  int kept = 0;
  for (int position = 0; position < messages.size(); ++position) {
    if (is_kept(messages[position])) messages.SwapElements(kept++, position);
  }
  messages.DeleteSubrange(kept, messages.size() - kept);
}

class NetworkWriter {
 public:
  NetworkWriter(const Network& network, NodeImporter& importer, ::onnx::ModelProto& model)
      : network_(network), importer_(importer), model_(model), graph_(*model.mutable_graph()) {}

  void write() {
    name_values();
    std::vector<TensorProto> folded;
    std::unordered_set<std::string> given;
    std::unordered_set<const Step*> written;
    for (const Value* value : network_.values) {
      if (value->uses == 0) continue;
      if (std::holds_alternative<Given>(value->definition)) given.insert(value->name);
      if (std::holds_alternative<Folded>(value->definition))
        folded.push_back(onnx::tensor_message(name_of(*value), importer_.value_of(value->tensor)));
      if (value->step() != nullptr && written.insert(value->step()).second) write_step(*value->step());
      if (value->is_pinned && !value->name.empty() && name_of(*value) != value->name)
        *nodes_.Add() = onnx::node_message(
            {"Identity", {name_of(*value)}, {value->name}, {}, node_names_.unique("Identity")});
    }
    graph_.mutable_node()->Swap(&nodes_);

    const auto is_given = [&](const auto& named) { return given.contains(named.name()); };
    keep_only(*graph_.mutable_initializer(), is_given);
    keep_only(*graph_.mutable_sparse_initializer(),
              [&](const auto& sparse) { return is_given(sparse.values()); });
    keep_only(*graph_.mutable_input(), is_given);
    for (TensorProto& tensor : folded) add_initializer(std::move(tensor));
    std::unordered_set<std::string> defined = given;
    for (const auto& [value, name] : names_) defined.insert(name);
    keep_only(*graph_.mutable_value_info(),
              [&](const auto& value) { return defined.contains(value.name()); });
  }

 private:
  const std::string& name_of(const Value& value) const { return names_.at(&source_of(value)); }

  void name_values() {
    reserve_value_names(graph_, value_names_);
    // A subgraph may use a name that the main graph defines later, so such a name must not be defined sooner.
    NamePool inner_names;
    for (const Step* step : network_.steps()) {
      if (step->original == nullptr) continue;
      node_names_.reserve(step->original->name());
      for_each_subgraph(*step->original, [&](const auto& graph) { reserve_value_names(graph, inner_names); });
    }
    for (const Value* value : network_.values) {
      if (value->uses == 0) continue;
      const Value& source = source_of(*value);
      const bool moves_up = &source != value || std::holds_alternative<Folded>(value->definition);
      if (moves_up && inner_names.contains(value->name)) continue;
      if (&source == value && !value->name.empty()) names_[value] = value->name;
      // The node can give an output under its name, unless it must give some other name too.
      const bool is_free = source.step() != nullptr && !source.is_pinned && !renamed_.contains(&source);
      if (&source == value || !value->is_pinned || !is_free) continue;
      names_[&source] = value->name;
      renamed_.insert(&source);
    }
    // A new value is named for the first one of the model's that needs it.
    std::string stem = "value";
    for (const Value* value : network_.values | std::views::reverse) {
      if (!value->name.empty()) stem = value->name;
      if (value->uses > 0 && &source_of(*value) == value && !names_.contains(value))
        names_[value] = value_names_.unique(stem);
    }
  }

  void write_step(const Step& step) {
    ::onnx::NodeProto& node = *nodes_.Add();
    node = step.original != nullptr ? *step.original : onnx::node_message(step.operation);
    if (step.original == nullptr)
      node.set_name(node_names_.unique(node.name().empty() ? node.op_type() : node.name()));
    node.clear_input();
    for (const Value* input : step.inputs) node.add_input(input != nullptr ? name_of(*input) : "");
    node.clear_output();
    for (const Value* output : step.outputs) {
      node.add_output(output == nullptr         ? ""
                      : output->step() != &step ? value_names_.unique(output->name)
                      : output->uses > 0        ? name_of(*output)
                      : output->name.empty()    ? value_names_.unique("unused")
                                                : output->name);
    }
  }

  void add_initializer(TensorProto tensor) {
    if (lists_weights_as_inputs(model_)) {
      ::onnx::ValueInfoProto& input = *graph_.add_input();
      input.set_name(tensor.name());
      auto& type = *input.mutable_type()->mutable_tensor_type();
      type.set_elem_type(tensor.data_type());
      auto& shape = *type.mutable_shape();
      for (const int64_t size : tensor.dims()) shape.add_dim()->set_dim_value(size);
    }
    *graph_.add_initializer() = std::move(tensor);
  }

  const Network& network_;
  NodeImporter& importer_;
  ::onnx::ModelProto& model_;
  ::onnx::GraphProto& graph_;
  google::protobuf::RepeatedPtrField<::onnx::NodeProto> nodes_;
  NamePool value_names_;
  NamePool node_names_;
  std::unordered_map<const Value*, std::string> names_;  ///< of the values in use that are no other's alias
  std::unordered_set<const Value*> renamed_;
};

/// Gathers tensors into one file.
class DataFile {
 public:
  explicit DataFile(fs::path path) : path_(std::move(path)) {}

  void take(TensorProto& tensor, const fs::path& model) {
    std::string_view bytes;
    if (tensor.data_location() == TensorProto::EXTERNAL) {
      const auto [path, offset, length] = onnx::external_data_of(tensor, model);
      const std::optional<DType> dtype = onnx::dtype_of(tensor.data_type());
      const Shape shape(tensor.dims().begin(), tensor.dims().end());
      const uint64_t needed = dtype ? element_count(shape) * byte_size(*dtype) : length;
      bytes = sources_.try_emplace(path, path, UINT64_MAX).first->second.view().substr(offset, needed);
    } else if (tensor.raw_data().size() >= kLeastExternalBytes) {
      bytes = held_.emplace_back(std::move(*tensor.mutable_raw_data()));
      tensor.clear_raw_data();
    } else {
      return;
    }
    static const std::string kZeros(kExternalAlignment, '\0');
    const uint64_t gap = bytes.size() < kExternalAlignment ? 0 : -size_ % kExternalAlignment;
    parts_.insert(parts_.end(), {std::string_view(kZeros).substr(0, gap), bytes});
    size_ += gap;
    tensor.set_data_location(TensorProto::EXTERNAL);
    tensor.clear_external_data();
    const auto note = [&](const char* key, const std::string& value) {
      auto& entry = *tensor.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    };
    note("location", path_.filename());
    note("offset", fmt::to_string(size_));
    note("length", fmt::to_string(bytes.size()));
    size_ += bytes.size();
  }

  void add_to(FileBatch& files) const {
    if (!parts_.empty()) files.add(path_, parts_);
  }

 private:
  fs::path path_;
  std::map<fs::path, FileBytes> sources_;
  std::deque<std::string> held_;
  std::vector<std::string_view> parts_;
  uint64_t size_ = 0;
};

}  // namespace

void write_network(const Network& network, NodeImporter& importer, ::onnx::ModelProto& model) {
  NetworkWriter(network, importer, model).write();
}

void save_model(ModelFile file, const fs::path& path) {
  const bool is_split = !file.data_files.empty() || file.proto.ByteSizeLong() > kMaxProtoBytes;
  const fs::path data_path = path.string() + ".data";
  std::error_code absent;
  std::set<fs::path> read = file.data_files;
  read.insert(file.path);
  for (const fs::path& source : read) {
    if (fs::equivalent(path, source, absent) || (is_split && fs::equivalent(data_path, source, absent)))
      fail("{}: writing it would overwrite {}; write somewhere else", path.string(), source.string());
  }
  DataFile data(data_path);
  if (is_split) onnx::for_each_tensor(file.proto, [&](TensorProto& tensor) { data.take(tensor, file.path); });
  std::string bytes;
  if (!file.proto.SerializeToString(&bytes)) fail("{}: the model is larger than 2 GiB", path.string());
  FileBatch files;
  data.add_to(files);
  files.add_or_write_through(path, bytes);
  files.commit();
}

}  // namespace tenet::optimizer
