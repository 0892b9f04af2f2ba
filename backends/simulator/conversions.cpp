// `cvt`.

#include <algorithm>
#include <cmath>

#include "backends/simulator/statement.h"
#include "backends/simulator/warp.h"

namespace tenet::simulator {
namespace {

std::optional<Rounding> take_rounding(Statement& in, std::initializer_list<std::string_view> names) {
  const std::optional<size_t> position = in.take_one_of(names);
  return position ? std::optional(static_cast<Rounding>(*position)) : std::nullopt;
}

Bits saturated(long double value, Type to) {
  const long double count = std::ldexp(1.0L, to.width);
  const long double least = to.is_signed() ? -count / 2 : 0;
  return static_cast<Bits>(static_cast<Wide>(std::clamp(value, least, least + (count - 1))));
}

long double exact_value(Type type, Bits bits) {
  if (type.is_float()) return type.decode(bits);
  return type.is_signed() ? static_cast<long double>(type.as_signed(bits)) : type.as_unsigned(bits);
}

Step to_integer(Statement& in, Type to, Type from) {
  const bool saturates = in.take("sat");
  if (!from.is_float() && !saturates)
    return lanewise(in.row(0), [=](Bits a) { return to.extended(from.extended(a)); }, in.row(1));
  const std::optional<Rounding> rounding =
      from.is_float() ? take_rounding(in, {"rni", "rzi", "rmi", "rpi"}) : Rounding::Zero;
  if (!rounding) Statement::refuse();
  const Bits for_nan = from.width == 64 || to.width == 64 ? to.extended(Bits{1} << (to.width - 1)) : 0;
  const auto function = [=](Bits a) {
    const long double value = exact_value(from, a);
    return std::isnan(value) ? for_nan : saturated(round_to_integer(value, *rounding), to);
  };
  return lanewise(in.row(0), function, in.row(1));
}

Step to_float(Statement& in, Type to, Type from) {
  if (const std::optional<Rounding> rounding = take_rounding(in, {"rni", "rzi", "rmi", "rpi"})) {
    if (to.kind != from.kind || to.width != from.width) Statement::refuse();
    const auto function = [=](Bits a) {
      return to.as_unsigned(to.encode(static_cast<double>(round_to_integer(from.decode(a), *rounding))));
    };
    return lanewise(in.row(0), function, in.row(1));
  }
  const std::optional<Rounding> given = take_rounding(in, {"rn", "rz", "rm", "rp"});
  if (!given && (!from.is_float() || to.width < from.width)) Statement::refuse();
  const Rounding rounding = given.value_or(Rounding::Nearest);
  const auto convert = [=](Bits a) {
    const bool is_plain = rounding == Rounding::Nearest && (from.is_float() || from.width < 64);
    const long double value = exact_value(from, a);
    return to.as_unsigned(is_plain ? to.encode(static_cast<double>(value)) : to.encode(value, rounding));
  };
  if (!to.is_pair) return lanewise(in.row(0), convert, in.row(1));
  const auto pack = [=](Bits high, Bits low) { return convert(high) << 16 | convert(low); };
  return lanewise(in.row(0), pack, in.row(1), in.row(2));
}

}  // namespace

Step decode_conversion(Statement& statement) {
  if (statement.opcode() != "cvt") return {};
  const Type to = statement.take_type();
  const Type from = statement.take_type();
  if (from.is_pair) Statement::refuse();
  return to.is_float() ? to_float(statement, to, from) : to_integer(statement, to, from);
}

}  // namespace tenet::simulator
