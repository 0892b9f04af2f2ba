#pragma once

// Writes the instructions of one LLVM function as text.

#include <string>

#include "ir/core/scalar.h"

namespace tenet::llvm_ir {

/// A scalar, or a vector of more than one lane.
struct Type {
  std::string_view element;  ///< as in "i32" or "float"
  int64_t lanes = 1;

  Type with(std::string_view other) const { return {other, lanes}; }
};

struct Value {
  Type type;
  std::string name;  ///< a register, or a constant as LLVM spells it
  bool is_constant = false;
};

std::string format_as(const Type& type);
/// With its type, as an operand.
std::string format_as(const Value& value);

/// The LLVM type that holds a value in registers. A half is held as its bits, and `index` as i64.
std::string_view element_type(DType type);
std::string_view integer_type(int bits);

/// In every lane of `type`.
Value integer(Type type, Wide value);
Value real(Type type, double value);
Value constant(Scalar value);

class Builder {
 public:
  const std::string& text() const { return text_; }

  /// Writes an instruction that has no result.
  template <class... Args>
  void statement(fmt::format_string<Args...> format, Args&&... args) {
    text_ += fmt::format("  {}\n", fmt::format(format, std::forward<Args>(args)...));
  }
  template <class... Args>
  Value emit(Type type, fmt::format_string<Args...> format, Args&&... args) {
    Value result{type, fresh_name("%v")};
    statement("{} = {}", result.name, fmt::format(format, std::forward<Args>(args)...));
    return result;
  }

  std::string fresh_name(std::string_view prefix) { return fmt::format("{}{}", prefix, names_++); }
  void begin_block(std::string_view label) { text_ += fmt::format("{}:\n", label); }

  Value binary(std::string_view opcode, const Value& a, const Value& b);
  Value binary(std::string_view opcode, const Value& a, Wide b) {
    return binary(opcode, a, integer(a.type, b));
  }
  /// `opcode` includes the predicate, as in "icmp slt".
  Value compare(std::string_view opcode, const Value& a, const Value& b);
  Value compare(std::string_view opcode, const Value& a, Wide b) {
    return compare(opcode, a, integer(a.type, b));
  }
  Value select(const Value& condition, const Value& a, const Value& b);
  Value convert(std::string_view opcode, const Value& x, std::string_view element);
  /// Calls `llvm.<name>`. LLVM's parser declares it, and works out its overload.
  Value intrinsic(Type result, std::string_view name, std::initializer_list<Value> operands);

  /// A scalar in every lane; a vector as it is.
  Value broadcast(const Value& x, int64_t lanes);
  /// `count` lanes from `first` on, `step` apart.
  Value slice(const Value& x, int64_t first, int64_t count, int64_t step = 1);
  /// The i32 or i64 constant `first, first + step, ...`.
  static Value sequence(Type type, int64_t first, int64_t step = 1);

 private:
  std::string text_;
  int names_ = 0;
};

}  // namespace tenet::llvm_ir
