#pragma once

// An ONNX model as plain values, so that only the readers need the onnx library's headers.

#include <map>
#include <set>
#include <variant>

#include "front/models/signature.h"
#include "support/file_bytes.h"

namespace tenet::onnx {

struct Body;
using Subgraph = std::shared_ptr<const Body>;

/// Inside a function: the value of this attribute of the node that calls it.
struct Reference {
  std::string attribute;
  bool operator==(const Reference&) const = default;
};

/// std::monostate stands for the kinds that no supported operator takes, such as a list of graphs.
using Attribute = std::variant<std::monostate, int64_t, float, std::string, Ints, std::vector<float>, Names,
                               Array, Subgraph, Reference>;
using Attributes = std::map<std::string, Attribute, std::less<>>;
using Initializers = std::map<std::string, Array>;

struct Operation {
  std::string type;  ///< with its domain in front, unless that is the default one
  Names inputs;      ///< an optional input or output that is left out has the empty name
  Names outputs;
  Attributes attributes;
  std::string name;

  /// As a message names it: by its name, or failing that by its first output.
  std::string label() const;
};

/// The nodes of a branch, a loop or a function.
struct Body {
  Names inputs;
  Initializers initializers;
  std::vector<Operation> nodes;  ///< each after those whose outputs it reads
  Names outputs;
  /// The inputs that are declared as vectors of one element. A loop may get its counter in that form.
  std::set<std::string> single_vectors;
  /// The GraphProto, kept where an operator's definition may need it.
  std::string serialized;
};

struct Function {
  int64_t opset = 0;  ///< of the default domain
  Body body;
  Attributes defaults;
};

using MappedFiles = std::map<std::string, std::shared_ptr<const FileBytes>>;

struct Model {
  int64_t opset = 0;  ///< of the default domain
  std::vector<InputSpec> inputs;
  Initializers initializers;
  std::vector<Operation> nodes;
  Names outputs;                                ///< each name once
  std::map<std::string, Function> functions;    ///< by the type of the nodes that call them
  std::map<std::string, int64_t> other_opsets;  ///< by domain
  /// The types that the main graph declares for values other than its inputs. They may be stale.
  std::map<std::string, InputSpec> declared;
  /// What the file holds that these fields cannot, such as a tensor of strings, and where.
  std::vector<std::pair<std::string, std::string>> unsupported;
  MappedFiles mapped_files;  ///< those that hold its mapped weights
};

/// Throws InputError, naming the file, if it is not a whole model. External data must lie under its folder.
Model read_model(const std::string& path);

/// The same, but the large weights of a large file stay in it, as mapped Arrays.
Model map_model(const std::string& path);

/// The same from its bytes, so with no external data.
Model decode_model(std::string_view bytes);

/// Reads a serialised TensorProto. Throws InputError.
Array decode_tensor(std::string_view bytes);

/// The type that a TensorProto.DataType number stands for, if Tenet has it.
std::optional<DType> dtype_of(int64_t data_type);
int64_t data_type_number(DType dtype);
/// As in "FLOAT8E4M3FN".
std::string data_type_name(int64_t data_type);

}  // namespace tenet::onnx
