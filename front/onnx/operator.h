#pragma once

// The table of ONNX operators, and what each is given to build its graph from.

#include <variant>

#include "front/onnx/scope.h"

namespace tenet::onnx {

/// One node, with its inputs built. Every accessor throws InputError if the node does not have what it asks.
struct Call {
  Graph& graph;
  const Operation& node;
  Values inputs;
  int64_t opset;
  ShapeValues& known;
  Scope& scope;

  /// An input that must be there.
  UOp operator[](size_t position) const;
  /// An input, or null.
  UOp optional(size_t position) const;
  /// One or more inputs, none left out.
  UOps all() const;
  /// An input of any kind, or nothing.
  Value value(size_t position) const { return position < inputs.size() ? inputs[position] : Value(); }
  /// An input that holds positions on an axis of this size, from either end. Any other is an error.
  UOp positions(size_t position, const Size& size) const;
  bool wants(size_t output) const { return output < node.outputs.size() && !node.outputs[output].empty(); }

  /// The values of an input, which may be symbolic or computed.
  Sizes sizes(size_t position, const DataSizes::Limit& limit = {}) const;
  /// Whether the program computes any of those as it runs.
  bool is_computed(size_t position) const;
  /// These work out an input's values now, so they may depend on the model's inputs only if those are
  /// supplied.
  Ints ints(size_t position) const;
  /// The value of an input with one element.
  Scalar scalar(size_t position) const;
  /// The same, of an integer.
  int64_t number(size_t position) const;
  /// The values of a short list of floats.
  std::vector<double> reals(size_t position) const;
  /// The value of a rank-0 i64 that the operator has computed, such as the size of its result.
  int64_t count(UOp tensor) const { return static_cast<int64_t>(known.fixed(tensor).at(0).as_int()); }
  /// A list that early opsets give as this attribute, and later ones as this input.
  std::optional<Sizes> sizes(std::string_view name, size_t position) const;
  std::optional<Ints> ints(std::string_view name, size_t position) const;

  template <class T>
  std::optional<T> attribute(std::string_view name) const {
    const auto found = node.attributes.find(name);
    if (found == node.attributes.end()) return std::nullopt;
    if (!std::holds_alternative<T>(found->second)) fail("the attribute `{}` has the wrong type", name);
    return std::get<T>(found->second);
  }
  template <class T>
  T required(std::string_view name) const {
    return present(attribute<T>(name), name);
  }
  int64_t integer(std::string_view name, int64_t otherwise) const;
  bool flag(std::string_view name, bool otherwise = false) const { return integer(name, otherwise) != 0; }
  double real(std::string_view name, double otherwise) const;
  std::string text(std::string_view name, std::string_view otherwise) const;

  /// The type that a `name=TYPE` attribute gives.
  DType type(std::string_view name, DType otherwise) const;

  /// The first result of another operator, as a node in this one's place would give it.
  UOp as(const std::string& type, Values operands, Attributes attributes) const;

  template <class T>
  static T present(std::optional<T> value, std::string_view name) {
    if (!value) fail("`{}` is missing", name);
    return *std::move(value);
  }
};

/// The axes counted from the front, each once however often it is named.
Ints distinct_axes(const Ints& axes, int64_t rank);

/// A float in the type that a node works in: f64 if that is its `stash_type`, and otherwise widened.
UOp stashed(const Call& call, UOp x);

inline constexpr int kVariadic = INT32_MAX;

struct Operator {
  using One = UOp (*)(const Call&);
  using Many = UOps (*)(const Call&);
  using Any = Values (*)(const Call&);

  std::string_view name;
  int most_inputs;
  /// The attributes that `build` honours or may ignore, between spaces. `mode=a|b` admits those values
  /// alone, `to=TYPE` the element types that Tenet has, and `axis<7` the opsets before that one.
  /// A node with any other is refused.
  std::string_view attributes;
  std::variant<One, Many, Any> build;
  std::string_view own_attributes;  ///< more of them, if `attributes` is a list that several operators share

  Values results_of(const Call& call) const;
  std::string all_attributes() const {
    return fmt::format("{}{}{}", attributes, own_attributes.empty() ? "" : " ", own_attributes);
  }
};

using OperatorTable = std::initializer_list<Operator>;

extern const OperatorTable kElementwiseOperators;
extern const OperatorTable kCreationOperators;
extern const OperatorTable kShapeOperators;
extern const OperatorTable kIndexingOperators;
extern const OperatorTable kSelectionOperators;
extern const OperatorTable kSuppressionOperators;
extern const OperatorTable kReductionOperators;
extern const OperatorTable kAlgebraOperators;
extern const OperatorTable kConvolutionOperators;
extern const OperatorTable kNeuralOperators;
extern const OperatorTable kRecurrentOperators;
extern const OperatorTable kResizeOperators;
extern const OperatorTable kSamplingOperators;
extern const OperatorTable kSignalOperators;
extern const OperatorTable kQuantizationOperators;
extern const OperatorTable kRandomOperators;
extern const OperatorTable kControlOperators;
extern const OperatorTable kSequenceOperators;
extern const OperatorTable kAttentionOperators;
extern const OperatorTable kPackingOperators;
extern const OperatorTable kRetiredOperators;
extern const OperatorTable kDefinedOperators;
extern const OperatorTable kFusedOperators;
extern const OperatorTable kFusedAttentionOperators;

/// All of the above, by name.
const std::map<std::string_view, const Operator*>& operators();

/// What Tenet lacks to build the node, apart from anything in its subgraphs.
Names objections(const Operation& node, int64_t opset);

}  // namespace tenet::onnx
