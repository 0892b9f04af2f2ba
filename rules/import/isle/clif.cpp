#include "rules/import/isle/clif.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "rules/language/overloads.h"

namespace tenet::isle {
namespace {

using Words = std::initializer_list<std::string_view>;

bool is_one_of(std::string_view word, Words words) { return std::ranges::count(words, word) != 0; }

struct TypeTest {
  std::string_view name;
  bool (*passes)(ClifType);
};

constexpr auto kTypeTests = std::to_array<TypeTest>({
    {"fits_in_16", [](ClifType t) { return t.bits() <= 16; }},
    {"fits_in_32", [](ClifType t) { return t.bits() <= 32; }},
    {"fits_in_64", [](ClifType t) { return t.bits() <= 64; }},
    {"lane_fits_in_32", [](ClifType t) { return t.is_vector() && t.lane_bits <= 32; }},
    {"int_fits_in_32", [](ClifType t) { return t.is_int() && t.bits() <= 32; }},
    {"ty_16", [](ClifType t) { return t.bits() == 16; }},
    {"ty_32", [](ClifType t) { return t.bits() == 32; }},
    {"ty_64", [](ClifType t) { return t.bits() == 64; }},
    {"ty_128", [](ClifType t) { return t.bits() == 128; }},
    {"ty_8_or_16", [](ClifType t) { return t.bits() <= 16; }},
    {"ty_16_or_32", [](ClifType t) { return t.bits() == 16 || t.bits() == 32; }},
    {"ty_32_or_64", [](ClifType t) { return t.bits() == 32 || t.bits() == 64; }},
    {"ty_int", [](ClifType t) { return t.is_int(); }},
    {"ty_int_ref_64", [](ClifType t) { return t.is_int() && t.bits() == 64; }},
    {"ty_int_ref_16_to_64", [](ClifType t) { return t.is_int() && t.bits() >= 16 && t.bits() <= 64; }},
    {"ty_int_ref_scalar_64", [](ClifType t) { return t.is_int() && t.bits() <= 64; }},
    {"ty_int_ref_scalar_64_extract", [](ClifType t) { return t.is_int() && t.bits() <= 64; }},
    {"ty_int_vec128", [](ClifType t) { return t.is_int() || (!t.is_float && t.bits() == 128); }},
    {"ty_scalar", [](ClifType t) { return !t.is_vector(); }},
    {"ty_scalar_float", [](ClifType t) { return t.is_float && !t.is_vector(); }},
    {"ty_float_or_vec", [](ClifType t) { return !t.is_int(); }},
    {"ty_vector_float", [](ClifType t) { return t.is_vector() && t.is_float; }},
    {"ty_vector_not_float", [](ClifType t) { return t.is_vector() && !t.is_float; }},
    {"ty_vec64", [](ClifType t) { return t.is_vector() && t.bits() == 64; }},
    {"ty_vec128", [](ClifType t) { return t.is_vector() && t.bits() == 128; }},
    {"ty_vec64_int", [](ClifType t) { return t.is_vector() && !t.is_float && t.bits() == 64; }},
    {"ty_vec128_int", [](ClifType t) { return t.is_vector() && !t.is_float && t.bits() == 128; }},
});

struct IntCode {
  std::string_view variant;
  std::string_view code;
  std::string_view swapped;
  std::string_view complement;
};

constexpr auto kIntCodes = std::to_array<IntCode>({
    {"Equal", "eq", "eq", "ne"},
    {"NotEqual", "ne", "ne", "eq"},
    {"SignedLessThan", "slt", "sgt", "sge"},
    {"SignedLessThanOrEqual", "sle", "sge", "sgt"},
    {"SignedGreaterThan", "sgt", "slt", "sle"},
    {"SignedGreaterThanOrEqual", "sge", "sle", "slt"},
    {"UnsignedLessThan", "ult", "ugt", "uge"},
    {"UnsignedLessThanOrEqual", "ule", "uge", "ugt"},
    {"UnsignedGreaterThan", "ugt", "ult", "ule"},
    {"UnsignedGreaterThanOrEqual", "uge", "ule", "ult"},
});

bool takes_no_vectors(std::string_view function) {
  return is_one_of(function, {"uextend",  "sextend", "ireduce",      "iconcat",      "bmask",
                              "bswap",    "bitrev",  "clz",          "cls",          "ctz",
                              "udiv",     "sdiv",    "urem",         "srem",         "uadd_overflow_trap",
                              "fpromote", "fdemote", "fcvt_to_uint", "fcvt_to_sint", "brif",
                              "trapz",    "trapnz"});
}

bool takes_no_scalars(std::string_view function) {
  return is_one_of(function, {"avg_round", "uadd_sat", "sadd_sat", "usub_sat", "ssub_sat"});
}

bool is_count(std::string_view function, size_t position) {
  return position == 1 && is_one_of(function, {"ishl", "ushr", "sshr", "rotl", "rotr"});
}

bool is_always_undefined(const CheckedFunction& function) {
  return std::ranges::any_of(function.steps, [](const CheckedFunction::Step& step) {
    return step.kind == StepKind::Undefined && step.value.kind == Term::Kind::Literal &&
           step.value.value.bits() != 0;
  });
}

/// Of the instructions that take any type, and only move its bits. Nothing for the others.
std::optional<std::vector<Signature>> typed_as_moves(const std::string& function, ClifType result) {
  std::vector<Signature> all;
  Signature one{.function = function, .result = result, .moves_bits = true};
  if (function == "splat") {
    one.function.clear();
    one.operands = {result.lane()};
    if (result.is_vector()) all.push_back(one);
  } else if (function.starts_with("select")) {
    for (const ClifType condition : clif_types()) {
      one.operands = {condition, result, result};
      if (condition.is_int()) all.push_back(one);
    }
  } else if (is_one_of(function,
                       {"bnot", "band", "bor", "bxor", "band_not", "bor_not", "bxor_not", "bitselect"})) {
    one.operands.assign(function == "bnot" ? 1 : function == "bitselect" ? 3 : 2, result);
    one.reads_float_bits = result.is_float;
    all.push_back(one);
  } else {
    return std::nullopt;
  }
  return all;
}

}  // namespace

DType ClifType::as_number() const {
  if (!is_float || lane_bits > 64) return as_bits();
  return lane_bits == 16 ? DType::F16 : lane_bits == 32 ? DType::F32 : DType::F64;
}

std::string format_as(ClifType type) {
  return fmt::format("{}{}{}", type.is_float ? 'f' : 'i', type.lane_bits,
                     type.is_vector() ? fmt::format("x{}", type.lanes) : "");
}

std::span<const ClifType> clif_types() {
  static const std::vector<ClifType> kTypes = [] {
    std::vector<ClifType> types;
    for (const int whole : {0, 128, 64}) {
      for (const bool is_float : {false, true}) {
        for (int bits = is_float ? 16 : 8; bits <= (whole == 0 ? 128 : whole / 2); bits *= 2)
          types.push_back({bits, is_float, std::max(whole / bits, 1)});
      }
    }
    return types;
  }();
  return kTypes;
}

std::optional<ClifType> clif_type_named(std::string_view name) {
  static const std::map<std::string, ClifType, std::less<>> kByName = [] {
    std::map<std::string, ClifType, std::less<>> types;
    for (const ClifType type : clif_types()) types["$" + absl::AsciiStrToUpper(format_as(type))] = type;
    return types;
  }();
  const auto found = kByName.find(name);
  return found == kByName.end() ? std::nullopt : std::optional(found->second);
}

std::optional<bool> passes_test(std::string_view name, ClifType type) {
  const auto* test = std::ranges::find(kTypeTests, name, &TypeTest::name);
  return test == kTypeTests.end() ? std::nullopt : std::optional(test->passes(type));
}

std::span<const std::string_view> condition_codes(std::string_view instruction) {
  static constexpr std::array<std::string_view, 10> kOfInts = {"eq",  "ne",  "slt", "sle", "sgt",
                                                               "sge", "ult", "ule", "ugt", "uge"};
  static constexpr std::array<std::string_view, 14> kOfFloats = {
      "eq", "ne", "lt", "le", "gt", "ge", "one", "ord", "ueq", "ult", "ule", "ugt", "uge", "uno"};
  if (instruction == "icmp") return kOfInts;
  return instruction == "fcmp" ? kOfFloats : std::span<const std::string_view>();
}

std::optional<std::string> condition_code_named(std::string_view variant) {
  static const std::map<std::string_view, std::string_view> kOfFloats = {
      {"Equal", "eq"},
      {"NotEqual", "ne"},
      {"LessThan", "lt"},
      {"LessThanOrEqual", "le"},
      {"GreaterThan", "gt"},
      {"GreaterThanOrEqual", "ge"},
      {"OrderedNotEqual", "one"},
      {"Ordered", "ord"},
      {"UnorderedOrEqual", "ueq"},
      {"UnorderedOrLessThan", "ult"},
      {"UnorderedOrLessThanOrEqual", "ule"},
      {"UnorderedOrGreaterThan", "ugt"},
      {"UnorderedOrGreaterThanOrEqual", "uge"},
      {"Unordered", "uno"}};
  if (const auto code = kOfFloats.find(variant.substr(variant.find('.') + 1));
      variant.starts_with("FloatCC.") && code != kOfFloats.end())
    return fmt::format("FloatCC.{}", code->second);
  if (!variant.starts_with("IntCC.")) return std::nullopt;
  const auto* row = std::ranges::find(kIntCodes, variant.substr(variant.find('.') + 1), &IntCode::variant);
  return row == kIntCodes.end() ? std::nullopt : std::optional(fmt::format("IntCC.{}", row->code));
}

std::optional<std::string> changed_condition_code(std::string_view helper, std::string_view code) {
  const auto* row = std::ranges::find(kIntCodes, code.substr(code.find('.') + 1), &IntCode::code);
  if (!code.starts_with("IntCC.") || row == kIntCodes.end()) return std::nullopt;
  const bool has_sign = row->code[0] == 's';
  if (helper == "intcc_swap_args") return fmt::format("IntCC.{}", row->swapped);
  if (helper == "intcc_complement") return fmt::format("IntCC.{}", row->complement);
  if (helper == "intcc_unsigned")
    return has_sign ? fmt::format("IntCC.u{}", row->code.substr(1)) : std::string(code);
  if (helper != "signed_cond_code" && helper != "unsigned_cond_code") return std::nullopt;
  return std::string(has_sign == (helper == "signed_cond_code") ? code : "");
}

const std::vector<Signature>& Instructions::signatures(const std::string& function, ClifType result) {
  const std::scoped_lock lock(mutex_);
  const std::pair key(function, result);
  if (const auto found = known_.find(key); found != known_.end()) return found->second;
  std::optional<std::vector<Signature>> moves = typed_as_moves(function, result);
  return known_.emplace(key, moves ? std::move(*moves) : typed_by_prelude(function, result)).first->second;
}

std::vector<Signature> Instructions::typed_by_prelude(const std::string& function, ClifType result) const {
  const auto is_f128 = [](ClifType type) { return type.is_float && type.lane_bits > 64; };
  const bool gives_mask =
      result.is_vector() && (function.starts_with("icmp_") || function.starts_with("fcmp_"));
  if (is_f128(result) || (result.is_vector() ? takes_no_vectors(function) : takes_no_scalars(function)) ||
      (gives_mask && result.is_float))
    return {};
  const Overloads& overloads = *prelude_.find(function);
  const auto& parameters = overloads[0]->parameters;
  const bool names_result_type = !parameters.empty() && !parameters[0].type;
  std::vector<Signature> all = {{.function = function,
                                 .result = result,
                                 .names_result_type = names_result_type,
                                 .gives_mask = gives_mask}};
  for (size_t position = 0; position + (names_result_type ? 1 : 0) < parameters.size(); ++position) {
    for (const Signature& shorter : std::exchange(all, {})) {
      for (const ClifType type : clif_types()) {
        const int lanes = is_count(function, position) ? 1 : result.lanes;
        if (type.lanes == lanes && !is_f128(type) && (!gives_mask || type.lane_bits == result.lane_bits))
          all.emplace_back(shorter).operands.push_back(type);
      }
    }
  }
  const DType wanted = gives_mask ? DType::U8 : result.as_number();
  std::erase_if(all, [&](const Signature& one) {
    std::vector<std::optional<DType>> arguments(names_result_type ? 1 : 0, wanted);
    for (const ClifType operand : one.operands) arguments.emplace_back(operand.as_number());
    const CheckedFunction* checked = choose(overloads, arguments, wanted, wanted);
    return checked == nullptr || checked->result.dtype != wanted || is_always_undefined(*checked);
  });
  return all;
}

}  // namespace tenet::isle
