#include "ir/text/spelling.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"
#include "ir/named/inlining.h"
#include "ir/text/constants.h"
#include "ir/text/words.h"

namespace tenet {
namespace text {
namespace {

constexpr size_t kLongestQuoted = 2000;

/// The type that the parser gives to a bare literal in this position.
std::optional<DType> implied_type(UOp node, size_t position) {
  if (node.op() == Op::Index || node.op() == Op::Address) return DType::Index;
  if (node.op() == Op::Store && position == 1) return node[0].dtype();
  const size_t first = node.op() == Op::Where ? 1 : 0;
  if (!has_flag(node.op(), Elementwise) || position < first) return std::nullopt;
  // Among constants alone, the first spells out the type.
  const bool all_constant = std::ranges::all_of(node.sources().subspan(first), &UOp::is_const);
  return all_constant && position == first ? std::nullopt : std::optional(node[position].dtype());
}

Phrase spell_constant(Scalar value, std::optional<DType> implied) {
  if (value.dtype() == DType::Bool || value.dtype() == implied) return {value.to_string()};
  return {fmt::format("{}({})", value.dtype(), value)};
}

Phrase spell_operator(UOp node, std::span<const Phrase> operands) {
  const Op op = node.op();
  const int level = precedence(op, node[0].dtype());
  const std::string_view symbol = operator_symbol(op, node[0].dtype());
  const auto operand = [&](size_t position, int least) {
    const Phrase& phrase = operands[position];
    return phrase.precedence >= least ? phrase.text : fmt::format("({})", phrase.text);
  };
  if (operands.size() == 1) return {fmt::format("{}{}", symbol, operand(0, level)), level};
  const int left = has_flag(op, Comparison) ? level + 1 : level;
  return {fmt::format("{} {} {}", operand(0, left), symbol, operand(1, level + 1)), level};
}

std::string spell_bound(std::optional<int64_t> bound, std::string_view absent) {
  return bound ? fmt::to_string(*bound) : std::string(absent);
}

/// As `to_string` gives them, but with names in quotes where they need them.
std::string spell_sizes(const Sizes& sizes) {
  Names texts;
  for (const Size& size : sizes) texts.push_back(spelt(size, spell_name));
  return fmt::format("[{}]", fmt::join(texts, ", "));
}

/// What follows the sources in a call. A default is left out.
std::string spell_argument(UOp node) {
  switch (node.op()) {
    case Op::Iota: return fmt::format("{}, {}", node.dtype(), node.shape()[0]);
    case Op::Var: {
      const auto& var = node.arg_as<VarArg>();
      return fmt::format("{}, {}, {}, {}", quoted_string(var.name), var.dtype, spell_bound(var.min, "-inf"),
                         spell_bound(var.max, "inf"));
    }
    case Op::Buffer: {
      const auto& buffer = node.arg_as<BufferArg>();
      return fmt::format("{}, {}, {}", kSpaceWords[size_t(buffer.space)], buffer.id,
                         spell_type(type_of(node)));
    }
    case Op::Range:
    case Op::Thread: {
      const std::string loop = fmt::format("{}, {}", node.arg_as<RangeArg>().id, node.extent());
      return node.role() == Role::Serial ? loop
                                         : fmt::format("{}, {}", loop, kRoleWords[size_t(node.role())]);
    }
    case Op::Reshape:
    case Op::Expand: return spell_sizes(node.sizes());
    case Op::Measure: return spell_name(node.arg_as<VarArg>().name);
    case Op::Scan:
    case Op::While:
    case Op::Wait:
    case Op::Permute:
    case Op::Copy: return to_string(node.arg_as<Ints>());
    case Op::Shard:
      return fmt::format("{}, {}", to_string(node.arg_as<ShardArg>().devices), node.arg_as<ShardArg>().axis);
    case Op::Flip: {
      std::vector<std::string_view> reversed;
      for (const int64_t flag : node.arg_as<Ints>()) reversed.emplace_back(flag != 0 ? "true" : "false");
      return fmt::format("[{}]", fmt::join(reversed, ", "));
    }
    case Op::Pad:
    case Op::Shrink: {
      const SizeLists lists = size_lists(node);
      return spell_sizes(lists[0]) + ", " + spell_sizes(lists[1]);
    }
    case Op::Call: return node.dtype() == DType::Void ? "" : fmt::to_string(node.arg_as<int64_t>());
    case Op::Stage: return node.arg() == Arg() ? "" : to_string(node.arg_as<Ints>());
    case Op::Branch:
    case Op::Barrier:
    case Op::Commit:
    case Op::Shuffle:
    case Op::Gather:
    case Op::Scatter: return fmt::to_string(node.arg_as<int64_t>());
    case Op::Address: return node.arg_as<int64_t>() == 1 ? "" : fmt::to_string(node.arg_as<int64_t>());
    case Op::Named: {
      Names attributes;
      for (const Ints& values : node.arg_as<NamedArg>().attributes) {
        const bool is_list = named_op_of(node).attributes[attributes.size()].is_list;
        attributes.push_back(is_list ? to_string(values) : fmt::to_string(values[0]));
      }
      return fmt::to_string(fmt::join(attributes, ", "));
    }
    case Op::Reduce: return to_string(node.arg_as<ReduceArg>().axes);
    default: return "";
  }
}

Phrase spell_call(UOp node, std::span<const Phrase> operands) {
  const Op op = node.op();
  Names items;
  if (op == Op::Bitcast) items.emplace_back(name_of(node.dtype()));
  if (op == Op::Fold) items.emplace_back(name_of(node.arg_as<ReduceKind>()));
  if (op == Op::Fragment) items.push_back(to_string(node.arg_as<Ints>()));
  for (const Phrase& operand : operands) items.push_back(operand.text);
  if ((op == Op::Load || op == Op::Store || op == Op::AsyncStore) && items.back() == "true") items.pop_back();
  if (std::string argument = spell_argument(node); !argument.empty()) items.push_back(std::move(argument));

  if (op == Op::Index && items[0].find_first_of("([\"") == std::string::npos) {
    return {fmt::format("{}[{}]", items[0], fmt::join(std::span(items).subspan(1), ", "))};
  }
  const std::string_view callee = op == Op::Cast ? name_of(node.dtype()) : op_name(node);
  return {fmt::format("{}({})", callee, fmt::join(items, ", "))};
}

}  // namespace

Phrase spell(UOp node, const Phrases& sources, const PrintOptions& options) {
  if (node.is_const()) return spell_constant(node.value(), std::nullopt);
  if (node.op() == Op::Param) return {spell_name(own_name(node))};
  if (node.op() == Op::Data) return {spell_array(node.arg_as<Array>(), options.longest_data)};
  std::vector<Phrase> operands;
  for (size_t i = 0; i < node.sources().size(); ++i) {
    const UOp source = node[i];
    operands.push_back(source.is_const() ? spell_constant(source.value(), implied_type(node, i))
                                         : sources.at(source));
  }
  return info(node.op()).symbol.empty() ? spell_call(node, operands) : spell_operator(node, operands);
}

std::string spell_operand(UOp source, const Phrases& sources) {
  return (source.is_const() ? spell_constant(source.value(), std::nullopt) : sources.at(source)).text;
}

std::string spell_type(const TensorType& type) {
  return fmt::format("{}{}", type.dtype, spell_sizes(type.all_sizes()));
}

std::string spell_name(std::string_view name) {
  constexpr std::string_view kWordCharacters =
      "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  const bool plain = !name.empty() && name.find_first_not_of(kWordCharacters) == std::string_view::npos &&
                     name[0] > '9' && std::ranges::count(kReservedWords, name) == 0;
  return plain ? std::string(name) : quoted_string(name);
}

std::string own_name(UOp node) {
  switch (node.op()) {
    case Op::Param: return node.arg_as<ParamArg>().name;
    case Op::Var: return node.arg_as<VarArg>().name;
    case Op::Range: return fmt::format("r{}", node.arg_as<RangeArg>().id);
    case Op::Buffer: {
      constexpr std::array kPrefixes = {"buf", "arg", "local", "reg", "shared"};
      static_assert(kPrefixes.size() == kSpaceWords.size());
      return fmt::format("{}{}", kPrefixes[size_t(node.arg_as<BufferArg>().space)],
                         node.arg_as<BufferArg>().id);
    }
    default: return "";
  }
}

}  // namespace text

std::string print_expression(UOp node) {
  text::Phrases phrases;
  for (const UOp part : toposort(node)) {
    const std::string name = text::own_name(part);
    text::Phrase phrase = name.empty() ? text::spell(part, phrases, {.longest_data = 16})
                                       : text::Phrase{text::spell_name(name)};
    if (part != node && phrase.text.size() > text::kLongestQuoted) phrase = {"..."};
    phrases.emplace(part, std::move(phrase));
  }
  return phrases.at(node).text;
}

}  // namespace tenet
