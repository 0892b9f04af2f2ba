#include "rules/import/isle/path.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

namespace tenet::isle {
namespace {

/// Writes a path's nodes in the rule language.
class PathPrinter {
 public:
  /// A float's bits can be followed exactly, NaNs included, only if it is held as an integer.
  PathPrinter(const Path& path, ClifType root, bool floats_are_bits)
      : path_(path), root_(root), floats_are_bits_(floats_are_bits) {}

  DType held_as(ClifType type) const { return floats_are_bits_ ? type.as_bits() : type.as_number(); }
  /// The variables whose types differ from the root's.
  const std::vector<std::string>& notes() const { return notes_; }

  std::string node(int id) {
    const Node& one = path_[id];
    if (one.kind == Node::Kind::Instruction) return instruction(*one.signature, one.operands);
    if (one.kind == Node::Kind::Built)
      return reinterpreted(filled(one.text), one.is_number ? one.type.as_number() : one.type.as_bits(),
                           held_as(one.type));
    if (one.literal) return fmt::format("{}({})", one.literal->dtype(), *one.literal);
    const auto [entry, is_new] = names_.try_emplace(path_.resolved(id));
    if (!is_new) return entry->second;
    entry->second =
        identifier_for(one.name.empty() ? (one.kind == Node::Kind::Constant ? "k" : "v") : one.name);
    while (!taken_.insert(entry->second).second) entry->second += '_';
    if (one.type != root_) notes_.push_back(fmt::format("{}: {}", entry->second, one.type));
    return held_as(one.type) == held_as(root_) ? entry->second
                                               : fmt::format("{}:{}", entry->second, held_as(one.type));
  }

  std::string filled(std::string text) {
    for (size_t at = 0; (at = text.find('$', at)) != std::string::npos;) {
      const int id = std::stoi(text.substr(at + 1, text.find(';', at) - at));
      const ClifType type = path_[id].type;
      const size_t end = text.find(';', at);
      text.replace(
          at, end + 1 - at,
          reinterpreted(node(id), held_as(type), text[end - 1] == 'b' ? type.as_bits() : type.as_number()));
    }
    return text;
  }

 private:
  static std::string reinterpreted(const std::string& text, DType from, DType to) {
    return from == to ? text : fmt::format("bitcast({}, {})", to, text);
  }

  std::string instruction(const Signature& signature, std::span<const int> operands) {
    const auto taken_as = [&](ClifType type) {
      return signature.moves_bits ? held_as(type) : type.as_number();
    };
    std::vector<std::string> arguments;
    if (signature.names_result_type) arguments.emplace_back(name_of(taken_as(signature.result)));
    for (const int operand : operands)
      arguments.push_back(
          reinterpreted(node(operand), held_as(path_[operand].type), taken_as(path_[operand].type)));
    if (signature.function.empty()) return arguments[0];
    const std::string call = fmt::format("{}({})", signature.function, fmt::join(arguments, ", "));
    if (signature.gives_mask) return fmt::format("bmask({}, {})", signature.result.as_bits(), call);
    return reinterpreted(call, taken_as(signature.result), held_as(signature.result));
  }

  const Path& path_;
  ClifType root_;
  bool floats_are_bits_;
  std::map<int, std::string> names_;
  std::set<std::string> taken_;
  std::vector<std::string> notes_;
};

}  // namespace

Datum number(Scalar value) {
  const bool is_bool = value.dtype() == DType::Bool;
  return {.kind = Datum::Kind::Number,
          .dtype = value.dtype(),
          .text = is_bool ? value.to_string() : fmt::format("{}({})", value.dtype(), value),
          .known = value};
}

int Path::resolved(int node) const {
  while (nodes_[node].kind == Node::Kind::Alias) node = nodes_[node].operands[0];
  return node;
}

bool Path::reaches(int from, int node) const {
  return resolved(from) == resolved(node) ||
         std::ranges::any_of((*this)[from].operands, [&](int operand) { return reaches(operand, node); });
}

void Path::with_node(Node node, llvm::function_ref<void(int)> next) {
  nodes_.push_back(std::move(node));
  next(static_cast<int>(nodes_.size()) - 1);
  nodes_.pop_back();
}

void Path::with_changed(int node, Node changed, Next next) {
  Node& place = (*this)[node];
  Node before = std::exchange(place, std::move(changed));
  next();
  place = std::move(before);
}

void Path::assuming(const std::string& condition, Next next) {
  assumptions_.push_back(condition);
  next();
  assumptions_.pop_back();
}

void Path::branch(const Datum& condition, Next on_true, Next on_false) {
  if (condition.known) return condition.known->bits() != 0 ? on_true() : on_false();
  const std::string negation = "not " + condition.text;
  if (std::ranges::count(assumptions_, condition.text) != 0) return on_true();
  if (std::ranges::count(assumptions_, negation) != 0) return on_false();
  assuming(condition.text, on_true);
  assuming(negation, on_false);
}

ImportedCase Path::as_case(int root, std::optional<int> result, std::string_view fault) const {
  const auto has = [&](const auto& test) {
    return std::ranges::any_of(
        nodes_, [&](const Node& node) { return node.signature != nullptr && test(*node.signature); });
  };
  const auto computes_with_floats = [](const Signature& one) {
    return !one.moves_bits && (one.result.is_float || std::ranges::any_of(one.operands, &ClifType::is_float));
  };
  const ClifType type = (*this)[root].type;
  PathPrinter printer(*this, type,
                      has(std::mem_fn(&Signature::reads_float_bits)) || !has(computes_with_floats));
  std::string body = printer.node(root) + " => ";
  body += result ? printer.node(*result) : fmt::format("invalid({})", printer.held_as(type));
  for (const std::string& assumption : assumptions_)
    body += (&assumption == assumptions_.data() ? " if " : ", ") + printer.filled(assumption);
  std::string label = format_as(type);
  if (!printer.notes().empty()) label += fmt::format(" with {}", fmt::join(printer.notes(), ", "));
  if (!fault.empty()) label += fmt::format(", where {}", fault);
  return {std::string(name_of(printer.held_as(type))), body, label};
}

}  // namespace tenet::isle
