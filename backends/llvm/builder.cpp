#include "backends/llvm/builder.h"

#include <fmt/ranges.h>

#include <bit>

namespace tenet::llvm_ir {
namespace {

Value splat(Type type, const std::string& literal) {
  return {type, type.lanes == 1 ? literal : fmt::format("splat ({} {})", type.element, literal), true};
}

}  // namespace

std::string format_as(const Type& type) {
  return type.lanes == 1 ? std::string(type.element) : fmt::format("<{} x {}>", type.lanes, type.element);
}

std::string format_as(const Value& value) { return fmt::format("{} {}", value.type, value.name); }

std::string_view integer_type(int bits) {
  switch (bits) {
    case 1: return "i1";
    case 8: return "i8";
    case 16: return "i16";
    case 32: return "i32";
    case 64: return "i64";
    default: return "i128";
  }
}

std::string_view element_type(DType type) {
  return type == DType::F32 ? "float" : type == DType::F64 ? "double" : integer_type(bit_width(type));
}

Value integer(Type type, Wide value) { return splat(type, fmt::format("{}", value)); }

// LLVM spells a float of either width as the bits of the equal double.
Value real(Type type, double value) {
  return splat(type, fmt::format("0x{:016X}", std::bit_cast<uint64_t>(value)));
}

Value constant(Scalar value) {
  const Type type{element_type(value.dtype())};
  if (is_half(value.dtype())) return integer(type, value.bits());
  return is_float(value.dtype()) ? real(type, value.as_double()) : integer(type, value.as_int());
}

Value Builder::binary(std::string_view opcode, const Value& a, const Value& b) {
  return emit(a.type, "{} {}, {}", opcode, a, b.name);
}

Value Builder::compare(std::string_view opcode, const Value& a, const Value& b) {
  return emit(a.type.with("i1"), "{} {}, {}", opcode, a, b.name);
}

Value Builder::select(const Value& condition, const Value& a, const Value& b) {
  return emit(a.type, "select {}, {}, {}", condition, a, b);
}

Value Builder::convert(std::string_view opcode, const Value& x, std::string_view element) {
  return emit(x.type.with(element), "{} {} to {}", opcode, x, x.type.with(element));
}

Value Builder::intrinsic(Type result, std::string_view name, std::initializer_list<Value> operands) {
  return emit(result, "call {} @llvm.{}({})", result, name,
              fmt::join(operands.begin(), operands.end(), ", "));
}

Value Builder::broadcast(const Value& x, int64_t lanes) {
  if (x.type.lanes == lanes) return x;
  const Type type{x.type.element, lanes};
  if (x.is_constant) return splat(type, x.name);
  const Value first = emit(type, "insertelement {} poison, {}, i64 0", type, x);
  return emit(type, "shufflevector {}, {} poison, {} zeroinitializer", first, type, type.with("i32"));
}

Value Builder::slice(const Value& x, int64_t first, int64_t count, int64_t step) {
  const Type type{x.type.element, count};
  if (count == 1) return emit(type, "extractelement {}, i64 {}", x, first);
  return emit(type, "shufflevector {}, {} poison, {}", x, x.type, sequence(type.with("i32"), first, step));
}

Value Builder::sequence(Type type, int64_t first, int64_t step) {
  std::string lanes;
  for (int64_t i = 0; i < type.lanes; ++i)
    lanes += fmt::format("{}{} {}", i == 0 ? "" : ", ", type.element, first + i * step);
  return {type, fmt::format("<{}>", lanes), true};
}

}  // namespace tenet::llvm_ir
