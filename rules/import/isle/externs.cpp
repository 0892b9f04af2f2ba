// The helpers that Cranelift writes in Rust. Those about types and conversions are here, and those about
// numbers are functions of the prelude.

#include <fmt/ranges.h>

#include <algorithm>

#include "ir/core/any_width.h"
#include "rules/import/isle/explorer.h"
#include "rules/language/expansion.h"
#include "rules/language/overloads.h"

namespace tenet::isle {
namespace {

/// `u64_checked_add` is `u64` and `checked_add`.
std::pair<std::optional<DType>, std::string_view> split_type(std::string_view name) {
  const size_t end = name.find('_');
  const std::optional<DType> type =
      end == std::string::npos ? std::nullopt : any_dtype_named(name.substr(0, end));
  return {type, type ? name.substr(end + 1) : name};
}

bool remove_prefix(std::string_view& text, std::string_view prefix) {
  const bool has_it = text.starts_with(prefix);
  if (has_it) text.remove_prefix(prefix.size());
  return has_it;
}

bool holds_all_of(DType wide, DType narrow) {
  return is_signed(wide) == is_signed(narrow) ? bit_width(wide) >= bit_width(narrow)
                                              : is_signed(wide) && bit_width(wide) > bit_width(narrow);
}

/// It wraps.
Datum cast(const Datum& value, DType type) {
  if (value.known) return number(cast_of(type, exact_value(*value.known)));
  return {.kind = Datum::Kind::Number, .dtype = type, .text = fmt::format("{}({})", type, value.text)};
}

}  // namespace

std::optional<DType> number_type_named(std::string_view name) {
  if (name == "Imm64") return DType::U64;
  return name.starts_with("Ieee") ? dtype_named(fmt::format("f{}", name.substr(4))) : any_dtype_named(name);
}

/// As ISLE does by itself between integer types. It fails where the value does not fit.
void Explorer::convert(const Datum& value, std::optional<DType> type, Evaluated then, Next otherwise) {
  if (!type || value.dtype == type) return then(value);
  const bool is_literal = value.kind == Datum::Kind::Literal;
  if (!is_machine_int(*type) || (!is_literal && !is_machine_int(value.dtype)))
    give_up("a number was expected to be {}", *type);
  Datum same = cast(value, *type);
  same.node = value.node;
  same.is_signed_view = value.is_signed_view;
  if (is_literal || holds_all_of(*type, value.dtype)) return then(same);
  Datum fits = {.text = fmt::format("({0}({1}) == {2} and ({1} < 0) == ({2} < 0))", value.dtype, same.text,
                                    value.text)};
  if (value.known)
    fits.known = Scalar::from_bool(exact_value(*value.known) == exact_value(same.known.value()));
  path_.branch(fits, [&] { then(same); }, otherwise);
}

void Explorer::convert_each(Data values, std::span<const std::optional<DType>> types, std::vector<Datum> done,
                            llvm::function_ref<void(Data)> then, Next otherwise) {
  if (done.size() == values.size()) return then(done);
  const auto convert_rest = [&](const Datum& value) {
    std::vector<Datum> more = done;
    more.push_back(value);
    convert_each(values, types, std::move(more), then, otherwise);
  };
  convert(values[done.size()], types[done.size()], convert_rest, otherwise);
}

void Explorer::extract(std::string_view name, const Datum& subject, llvm::function_ref<void(Data)> then,
                       Next otherwise) {
  const auto give = [&](const Datum& value) { then({&value, 1}); };
  if (name == "multi_lane" && subject.kind == Datum::Kind::Type) {
    const auto count = [](int value) { return number(Scalar::from_int(DType::U32, value)); };
    return subject.type.is_vector()
               ? then(std::array{count(subject.type.lane_bits), count(subject.type.lanes)})
               : otherwise();
  }
  auto [type, rest] = split_type(name);
  const std::string prefix(name.substr(0, name.size() - rest.size()));
  const auto test = [&](Evaluated with_truth) {
    call_extern(fmt::format("{}is_{}", prefix, rest), {&subject, 1}, true, with_truth, otherwise);
  };
  if (type && remove_prefix(rest, "matches_")) return test(give);
  if (type && remove_prefix(rest, "extract_"))
    return test([&](const Datum& holds) { path_.branch(holds, [&] { give(subject); }, otherwise); });
  if (type && remove_prefix(rest, "when_not_"))
    return test([&](const Datum& holds) { path_.branch(holds, otherwise, [&] { then({}); }); });
  if (type && remove_prefix(rest, "when_"))
    return test([&](const Datum& holds) { path_.branch(holds, [&] { then({}); }, otherwise); });
  call_extern(name, {&subject, 1}, true, give, otherwise);
}

/// Gives whether it knows the name.
bool Explorer::call_on_type(std::string_view name, Data arguments, Evaluated then, Next otherwise) {
  const ClifType type = arguments[0].type;
  const auto count = [&](DType dtype, int value) { then(number(Scalar::from_int(dtype, value))); };
  if (const std::optional<bool> passes = passes_test(name, type)) {
    *passes ? then(arguments[0]) : otherwise();
  } else if (name == "ty_bits" || name == "ty_bits_u16" || name == "ty_bits_u64") {
    count(name == "ty_bits" ? DType::U8 : name == "ty_bits_u16" ? DType::U16 : DType::U64, type.bits());
  } else if (name == "ty_bytes") {
    count(DType::U16, type.bits() / 8);
  } else if (name == "ty_lane_count") {
    count(DType::U64, type.lanes);
  } else if (name == "ty_equal") {
    count(DType::Bool, type == arguments.back().type ? 1 : 0);
  } else if (name == "lane_type") {
    then(type_datum(type.lane()));
  } else if (name == "ty_half_width") {
    type.lane_bits > (type.is_float ? 16 : 8)
        ? then(type_datum({type.lane_bits / 2, type.is_float, type.lanes}))
        : otherwise();
  } else if (name == "zero_constant") {
    then({.kind = Datum::Kind::Vector,
          .type = type,
          .text = "u64(0)",
          .known = Scalar::from_int(DType::U64, 0)});
  } else {
    return false;
  }
  return true;
}

/// Gives whether it knows the name.
bool Explorer::call_conversion(std::string_view name, const Datum& argument, Evaluated then, Next otherwise) {
  auto [type, rest] = split_type(name);
  const bool is_of_integers = type && is_machine_int(*type);
  const auto from = [&](std::optional<DType> own, Evaluated next) {
    convert(argument, own, next, otherwise);
  };
  if (name == "imm64" || name == "u64_from_imm64") {
    from(DType::U64, then);
  } else if (name == "splat64") {
    from(DType::U64, [&](const Datum& bits) {
      then({.kind = Datum::Kind::Vector, .type = {64, false, 2}, .text = bits.text});
    });
  } else if (const std::optional<std::string> code = changed_condition_code(name, argument.text)) {
    code->empty() ? otherwise() : then(variant_datum(*code));
  } else if (is_of_integers && rest.starts_with("from_ieee") && argument.text.starts_with('$')) {
    then({.kind = Datum::Kind::Number,
          .dtype = *type,
          .text = argument.text.substr(0, argument.text.size() - 1) + "b;"});
  } else if (is_of_integers && (rest == "cast_signed" || rest == "cast_unsigned")) {
    from(type, [&](const Datum& value) {
      then(cast(value, integer_type(bit_width(*type), rest == "cast_signed")));
    });
  } else if (const std::optional<DType> other = any_dtype_named(rest.substr(rest.rfind('_') + 1));
             other && is_of_integers) {
    rest.remove_suffix(name_of(*other).size());
    if (rest == "truncate_into_") {
      from(type, [&](const Datum& value) { then(cast(value, *other)); });
    } else if (rest == "from_" || rest == "into_" || rest == "try_into_") {
      const auto [source, target] = rest == "from_" ? std::pair(other, type) : std::pair(type, other);
      from(source, [&](const Datum& value) { convert(value, target, then, otherwise); });
    } else {
      return false;
    }
  } else {
    return false;
  }
  return true;
}

void Explorer::call_extern(std::string_view name, Data arguments, bool is_partial, Evaluated then,
                           Next otherwise) {
  if (prelude_.find(name) == nullptr && !arguments.empty()) {
    if (arguments[0].kind == Datum::Kind::Type
            ? call_on_type(name, arguments, then, otherwise)
            : arguments.size() == 1 && call_conversion(name, arguments[0], then, otherwise))
      return;
  }
  std::string function(name);
  std::vector<Datum> rest;
  for (const Datum& argument : arguments) {
    if (argument.kind == Datum::Kind::Variant)
      function += "_" + argument.text.substr(argument.text.find('.') + 1);
    if (argument.kind != Datum::Kind::Variant) rest.push_back(argument);
  }
  auto [type, operation] = split_type(name);
  bool always_applies = false;
  if (type && prelude_.find(function) == nullptr) {
    is_partial |= remove_prefix(operation, "checked_");
    always_applies = remove_prefix(operation, "wrapping_") && operation != "div";
    function = fmt::format("{}_{}", is_float(*type) ? "float" : "int", operation);
  }
  const Overloads* overloads = prelude_.find(function);
  if (overloads == nullptr || overloads->front()->parameters.size() != rest.size())
    give_up("`{}` is not known", name);
  std::vector<std::optional<DType>> types;
  for (const FunctionSyntax::Parameter& parameter : overloads->front()->parameters) {
    const std::optional<DType> own = parameter.type ? any_dtype_named(parameter.type->text) : std::nullopt;
    types.push_back(own || !parameter.type ? own : type);
  }
  const auto panic = [&] { finish(std::nullopt, fmt::format("`{}` panics", name)); };
  const auto call_prelude = [&](Data converted) {
    const std::optional<Datum> result = called(function, converted);
    if (!result) return panic();
    const std::optional<Datum> applies =
        always_applies ? std::nullopt : called(function + "_applies", converted);
    if (!applies) return then(*result);
    path_.branch(*applies, [&] { then(*result); }, is_partial ? otherwise : Next(panic));
  };
  convert_each(rest, types, {}, call_prelude, otherwise);
}

/// Nothing if the prelude does not define it at these types.
std::optional<Datum> Explorer::called(const std::string& function, Data arguments) const {
  const Overloads* overloads = prelude_.find(function);
  if (overloads == nullptr) return std::nullopt;
  std::vector<std::optional<DType>> types;
  std::vector<std::string> texts;
  std::vector<Scalar> known;
  bool are_all_known = true;
  for (const Datum& argument : arguments) {
    const bool is_type = argument.kind == Datum::Kind::Type;
    if (!is_type && argument.kind != Datum::Kind::Number)
      give_up("an argument of `{}` is not a number", function);
    const DType type = is_type ? integer_type(argument.type.bits(), false) : argument.dtype;
    types.emplace_back(type);
    texts.push_back(is_type ? std::string(name_of(type)) : argument.text);
    if (argument.known) known.push_back(*argument.known);
    are_all_known &= is_type || argument.known.has_value();
  }
  const CheckedFunction* checked = choose(*overloads, types, DType::Void, DType::Void);
  if (checked == nullptr) return std::nullopt;
  if (const std::optional<Scalar> value = are_all_known ? constant_result(*checked, known) : std::nullopt)
    return number(*value);
  return Datum{.kind = Datum::Kind::Number,
               .dtype = checked->result.dtype,
               .text = fmt::format("{}({})", function, fmt::join(texts, ", "))};
}

}  // namespace tenet::isle
