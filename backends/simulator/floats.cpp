// Float arithmetic. A narrower float is computed as a double, which has over twice its precision, so rounding
// the result again gives what rounding once would.

#include <cmath>

#include "backends/simulator/comparison.h"

namespace tenet::simulator {
namespace {

/// How one instruction reads and rounds its numbers.
struct Arithmetic {
  Type type;
  bool flushes;
  /// PTX promises no particular result, so the last bit is made wrong.
  bool is_loose = false;

  Bits flushed(Bits bits) const {
    const Bits sign = Bits{1} << (type.width - 1);
    const Bits least_normal = Bits{1} << (type.width == 16 ? 10 : 23);
    return flushes && (bits & (sign - 1)) < least_normal ? bits & sign : bits;
  }
  double read(Bits bits) const { return type.decode(flushed(bits)); }
  Bits write(double value) const {
    const Bits bits = flushed(type.encode(value));
    return is_loose && std::isnormal(type.decode(bits)) ? bits ^ 1 : bits;
  }

  template <class... Rows>
  Step step(Row result, auto function, Rows... sources) const {
    const auto on_bits = [*this, function](auto... operands) {
      const Bits low = write(function(read(operands)...));
      return type.is_pair ? write(function(read(operands >> 16)...)) << 16 | (low & 0xffff) : low;
    };
    return lanewise(result, on_bits, sources...);
  }
  Step unary(Statement& in, auto function) const { return step(in.row(0), function, in.row(1)); }
  Step binary(Statement& in, auto function) const { return step(in.row(0), function, in.row(1), in.row(2)); }
};

/// Without a rounding modifier, the assembler may fuse these with their neighbours.
Step fusible(Statement& in, Arithmetic arithmetic) {
  arithmetic.is_loose = !in.take("rn");
  if (in.opcode() == "add") return arithmetic.binary(in, std::plus<double>());
  if (in.opcode() == "sub") return arithmetic.binary(in, std::minus<double>());
  return arithmetic.binary(in, std::multiplies<double>());
}

Step approximable(Statement& in, Arithmetic arithmetic) {
  const std::optional<size_t> accuracy = in.take_one_of({"rn", "approx", "full"});
  if (!accuracy) Statement::refuse();
  arithmetic.is_loose = *accuracy != 0;
  if (in.opcode() == "div") return arithmetic.binary(in, std::divides<double>());
  if (in.opcode() == "rcp") return arithmetic.unary(in, [](double x) { return 1 / x; });
  return arithmetic.unary(in, [](double x) { return std::sqrt(x); });
}

Step fused(Statement& in, Arithmetic arithmetic) {
  if (!in.take("rn") || arithmetic.type.width == 16) Statement::refuse();
  const auto function = [is_double = arithmetic.type.width == 64](double a, double b, double c) -> double {
    return is_double ? std::fma(a, b, c)
                     : std::fmaf(static_cast<float>(a), static_cast<float>(b), static_cast<float>(c));
  };
  return arithmetic.step(in.row(0), function, in.row(1), in.row(2), in.row(3));
}

Step extreme(Statement& in, Arithmetic arithmetic) {
  return arithmetic.binary(
      in, [wants_less = in.opcode() == "min", keeps_nan = in.take("NaN")](double a, double b) {
        if (std::isnan(a) || std::isnan(b)) return std::isnan(a) == keeps_nan ? a : b;
        return (a == b ? std::signbit(a) : a < b) == wants_less ? a : b;
      });
}

}  // namespace

Step decode_float(Statement& statement) {
  const std::optional<Type> type = statement.last_type();
  if (!type || !type->is_float()) return {};
  const Arithmetic arithmetic{*type,
                              type->kind == Type::Kind::Float && type->width < 64 && statement.take("ftz")};
  if (compares(statement))
    return comparison(statement, [=](Bits a, Bits b) { return arithmetic.read(a) <=> arithmetic.read(b); });
  statement.take_type();
  const std::string_view opcode = statement.opcode();
  if (opcode == "add" || opcode == "sub" || opcode == "mul") return fusible(statement, arithmetic);
  if (opcode == "div" || opcode == "rcp" || opcode == "sqrt") return approximable(statement, arithmetic);
  if (opcode == "fma" || opcode == "mad") return fused(statement, arithmetic);
  if (opcode == "min" || opcode == "max") return extreme(statement, arithmetic);
  if (opcode == "neg") return arithmetic.unary(statement, std::negate<double>());
  if (opcode == "abs") return arithmetic.unary(statement, [](double x) { return std::fabs(x); });
  if (opcode != "copysign") return {};
  const Bits sign = Bits{1} << (type->width - 1);
  return lanewise(
      statement.row(0), [=](Bits a, Bits b) { return (a & sign) | (b & ~sign); }, statement.row(1),
      statement.row(2));
}

}  // namespace tenet::simulator
