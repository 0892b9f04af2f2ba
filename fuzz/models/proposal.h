#pragma once

// One node that is being made up. The importer's table and ONNX's schema say what most operators need, and a
// recipe adds what they cannot: how its operands and attributes must fit together.

#include "front/onnx/specification.h"
#include "fuzz/models/model_draft.h"

namespace tenet::fuzz {

/// A method that is given a position which already has an operand leaves that one there. Any may throw
/// InputError, to give the attempt up.
struct NodeProposal {
  ModelDraft& draft;
  Random& random;
  const onnx::Signature& signature;
  onnx::Operation node;
  DType type;   ///< of the first operand
  Shape shape;  ///< likewise

  int64_t rank() const { return std::ssize(shape); }
  int64_t any_axis();
  /// Some distinct axes, ascending.
  Ints some_axes();
  /// The axis or position, or the same counted from the end where the opset allows that.
  int64_t spelled(int64_t position, int64_t size);
  Ints spelled(Ints axes, int64_t count);
  /// `count` numbers, each from `least` to `greatest`.
  Ints numbers(int64_t count, int64_t least, int64_t greatest);

  bool has(std::string_view attribute) const { return signature.attributes.contains(attribute); }
  /// Does nothing if the opset lacks the attribute.
  void set(const std::string& attribute, onnx::Attribute value);
  /// Sets it to 0 or 1, or leaves it out, which must mean 0. Gives its value.
  bool flag(const std::string& attribute);

  void operand(size_t position, const std::string& name);
  void constant(size_t position, const Array& values);
  void constant(size_t position, Scalar value);
  /// Mostly stored, and sometimes an input or a dequantised tensor.
  void weights(size_t position, const Shape& sizes, Spread spread = Spread::Normal, double scale = 1);
  /// A tensor that the model has already, or an input, or a constant.
  void partner(size_t position, DType of_type, const Shape& sizes);
  /// The attribute in an opset that has it, and otherwise the input.
  void list(const std::string& attribute, size_t position, const Ints& values);
};

Array integers(const Ints& values, DType type = DType::I64);

/// Which types of the first operand are tried. ONNX's schema narrows them further.
enum class Takes : uint8_t {
  Floats,
  Numbers,  ///< also integers of 32 and 64 bits, which tame values cannot overflow
  Any,
};

struct Recipe {
  std::string_view operators;  ///< between spaces; those of one recipe are near misses of each other
  Takes takes = Takes::Floats;
  int64_t least_rank = 0;
  int64_t greatest_rank = 5;
  void (*propose)(NodeProposal&) = nullptr;
};

extern const std::initializer_list<Recipe> kElementwiseRecipes;
extern const std::initializer_list<Recipe> kMovementRecipes;
extern const std::initializer_list<Recipe> kLayerRecipes;

/// The operators of the importer's table that can be generated, by name.
const std::map<std::string, const Recipe*>& recipes();

/// Tries a few times to add a node of this operator. `operands` are its first ones, where they are not empty.
/// Gives its first result, or the empty name.
std::string add_operator(ModelDraft& draft, const std::string& type, const Names& operands = {});

}  // namespace tenet::fuzz
