// Integer arithmetic, logic, shifts and bit fields.

#include <algorithm>

#include "backends/simulator/comparison.h"
#include "backends/simulator/warp.h"

namespace tenet::simulator {
namespace {

Wide value_of(Type type, Bits bits) {
  return type.is_signed() ? Wide{type.as_signed(bits)} : Wide{type.as_unsigned(bits)};
}

Step unary(Statement& in, auto function) { return lanewise(in.row(0), function, in.row(1)); }
Step binary(Statement& in, auto function) { return lanewise(in.row(0), function, in.row(1), in.row(2)); }
Step ternary(Statement& in, auto function) {
  return lanewise(in.row(0), function, in.row(1), in.row(2), in.row(3));
}

Step multiply(Statement& in, Type type) {
  const std::optional<size_t> part = in.take_one_of({"lo", "wide", "hi"});
  if (!part) Statement::refuse();
  const int shift = *part == 2 ? type.width : 0;
  const auto function = [=](Bits a, Bits b, Bits c) {
    const auto product = static_cast<unsigned __int128>(value_of(type, a)) * value_of(type, b);
    return static_cast<Bits>(product >> shift) + c;
  };
  return lanewise(in.row(0), function, in.row(1), in.row(2),
                  in.opcode() == "mad" ? in.row(3) : in.constant(0));
}

Step divide(Statement& in, Type type) {
  return binary(in, [=, wants_quotient = in.opcode() == "div"](Bits a, Bits b) {
    const Wide dividend = value_of(type, a);
    const Wide divisor = value_of(type, b);
    const bool overflows = divisor == -1 && dividend == -(Wide{1} << (type.width - 1));
    if (divisor == 0 || overflows) return kHostile;
    return static_cast<Bits>(wants_quotient ? dividend / divisor : dividend % divisor);
  });
}

/// The parts of a wider sum or difference. For a difference the flag is a borrow.
Step with_carry(Statement& in, Type type) {
  const std::string_view opcode = in.opcode();
  const bool takes_carry = opcode == "addc" || opcode == "subc";
  const bool gives_carry = (takes_carry || opcode == "add" || opcode == "sub") && in.take("cc");
  if (!takes_carry && !gives_carry) return {};
  const int sign = opcode.starts_with("add") ? 1 : -1;
  return [=, d = in.row(0), a = in.row(1), b = in.row(2), flag = in.carry()](Warp& warp, Mask lanes) {
    for_each_lane(lanes, [&](int lane) {
      Bits& carry = warp.row(flag)[lane];
      const Wide second = Wide{type.as_unsigned(warp.row(b)[lane])} + (takes_carry ? carry & 1 : 0);
      const Wide exact = Wide{type.as_unsigned(warp.row(a)[lane])} + sign * second;
      warp.row(d)[lane] = static_cast<Bits>(exact);
      if (gives_carry) carry = static_cast<Bits>(exact >> type.width);
    });
  };
}

Step arithmetic(Statement& in, Type type) {
  const std::string_view opcode = in.opcode();
  if (opcode == "add") return binary(in, std::plus<Bits>());
  if (opcode == "sub") return binary(in, std::minus<Bits>());
  if (opcode == "neg") return unary(in, std::negate<Bits>());
  if (opcode == "abs") return unary(in, [=](Bits a) { return type.as_signed(a) < 0 ? -a : a; });
  if (opcode == "mul" || opcode == "mad") return multiply(in, type);
  if (opcode == "div" || opcode == "rem") return divide(in, type);
  if (opcode != "min" && opcode != "max") return {};
  const Bits floor = in.take("relu") ? 0 : Bits{1} << 63;
  return binary(in, [=, wants_less = opcode == "min"](Bits a, Bits b) {
    const Bits chosen = (value_of(type, a) < value_of(type, b)) == wants_less ? a : b;
    return value_of(type, chosen) < static_cast<int64_t>(floor) ? floor : chosen;
  });
}

Step logic(Statement& in, Type type) {
  const std::string_view opcode = in.opcode();
  if (opcode == "and") return binary(in, std::bit_and<Bits>());
  if (opcode == "or") return binary(in, std::bit_or<Bits>());
  if (opcode == "xor") return binary(in, std::bit_xor<Bits>());
  if (opcode == "not") return unary(in, std::bit_not<Bits>());
  if (opcode == "popc") return unary(in, [=](Bits a) { return std::popcount(type.as_unsigned(a)); });
  if (opcode == "clz")
    return unary(in, [=](Bits a) { return type.width - std::bit_width(type.as_unsigned(a)); });
  return {};
}

/// A count is a u32, and any beyond the width acts as the width.
Step shift(Statement& in, Type type) {
  const auto count_of = [](Bits b) { return std::min<uint32_t>(b, 64); };
  if (in.opcode() == "shl")
    return binary(in, [=](Bits a, Bits b) { return count_of(b) < 64 ? a << count_of(b) : 0; });
  if (in.opcode() == "shr")
    return binary(in, [=](Bits a, Bits b) { return static_cast<Bits>(value_of(type, a) >> count_of(b)); });
  if (in.opcode() != "shf") return {};
  const std::optional<size_t> is_left = in.take_one_of({"r", "l"});
  const std::optional<size_t> clamps = in.take_one_of({"wrap", "clamp"});
  if (!is_left || !clamps) Statement::refuse();
  return ternary(in, [=](Bits low, Bits high, Bits c) {
    const uint32_t count = *clamps == 1 ? std::min<uint32_t>(c, 32) : c & 31;
    const Bits both = high << 32 | type.as_unsigned(low);
    return *is_left == 1 ? both << count >> 32 : both >> count;
  });
}

Bits low_bits(unsigned count) { return count >= 64 ? ~Bits{0} : (Bits{1} << count) - 1; }

Bits extract_field(Type type, Bits a, uint8_t start, uint8_t length) {
  if (length == 0) return 0;
  const auto field = static_cast<Bits>(value_of(type, a) >> std::min<int>(start, 64));
  return Type{type.kind, std::min<int>(length, 64)}.extended(field);
}

/// Each nibble of `selector` names a byte of the two words, or with its top bit that byte's sign.
Bits permute_bytes(Bits low, Bits high, Bits selector) {
  const Bits both = high << 32 | static_cast<uint32_t>(low);
  Bits result = 0;
  for (int position = 0; position < 4; ++position, selector >>= 4) {
    const Bits byte = both >> (8 * (selector & 7)) & 0xff;
    result |= ((selector & 8) == 0 ? byte : byte >= 0x80 ? 0xff : 0) << (8 * position);
  }
  return result;
}

Step field(Statement& in, Type type) {
  if (in.opcode() == "prmt") return ternary(in, permute_bytes);
  if (in.opcode() == "bfe")
    return ternary(in, [=](Bits a, Bits b, Bits c) { return extract_field(type, a, b, c); });
  if (in.opcode() != "bfi") return {};
  const auto insert = [](Bits part, Bits whole, uint8_t start, uint8_t length) {
    if (start >= 64) return whole;
    const Bits mask = low_bits(length) << start;
    return (whole & ~mask) | (part << start & mask);
  };
  return lanewise(in.row(0), insert, in.row(1), in.row(2), in.row(3), in.row(4));
}

/// Of the four bytes of each operand, or of the two halves of the first with two bytes of the second.
Step dot_product(Statement& in) {
  const bool of_halves = in.opcode() == "dp2a";
  const std::optional<size_t> is_high = of_halves ? in.take_one_of({"lo", "hi"}) : 0;
  if (!is_high) Statement::refuse();
  const Type first{in.take_type().kind, of_halves ? 16 : 8};
  const Type second{in.take_type().kind, 8};
  return ternary(in, [=](Bits a, Bits b, Bits sum) {
    for (int i = 0; i * first.width < 32; ++i)
      sum += first.extended(a >> (i * first.width)) * second.extended(b >> (8 * i + 16 * *is_high));
    return sum;
  });
}

}  // namespace

Step decode_integer(Statement& statement) {
  const std::optional<Type> type = statement.last_type();
  if (!type || type->is_float()) return {};
  if (statement.opcode() == "dp2a" || statement.opcode() == "dp4a") return dot_product(statement);
  if (compares(statement)) {
    return comparison(statement, [=](Bits a, Bits b) -> std::partial_ordering {
      return value_of(*type, a) <=> value_of(*type, b);
    });
  }
  statement.take_type();
  for (const auto decoder : {with_carry, arithmetic, logic, shift, field}) {
    if (Step step = decoder(statement, *type)) return step;
  }
  return {};
}

}  // namespace tenet::simulator
