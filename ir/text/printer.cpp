// Decides which nodes get a statement of their own, and what they are called.

#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_set>

#include "ir/analysis/spec.h"
#include "ir/core/build.h"
#include "ir/core/calls.h"
#include "ir/core/control.h"
#include "ir/core/traverse.h"
#include "ir/core/typing.h"
#include "ir/program/tensor_program.h"
#include "ir/text/constants.h"
#include "ir/text/fn_statements.h"
#include "ir/text/outline.h"
#include "ir/text/spelling.h"
#include "ir/text/words.h"

namespace tenet {
namespace text {
namespace {

/// Longer expressions get a name. Each level of nesting takes a character, so this also keeps every
/// expression well under kMaxExpressionHeight.
constexpr size_t kLongestInline = 64;
constexpr size_t kLongestLine = 100;
constexpr size_t kDeepestIndent = 32;

class Printer {
 public:
  Printer(const PrintOptions& options, std::string& out) : options_(options), out_(out) {}

  /// `leaves` are declared first, in their order. The last results of `root` are the operands of `checks`.
  void program(UOp root, std::span<const UOp> leaves = {}, std::span<const DataCheck> checks = {}) {
    const UOps nodes = toposort(concatenated(leaves, {&root, 1}));
    stage_ = apparent_stage(root, nodes);
    line("tenet {}", kFormatVersion);
    if (stage_ != Stage::Tensor) line("stage {}", name_of(stage_));
    line("");
    declare_dims(nodes, leaves);
    declare_inputs(root, nodes);
    if (stage_ == Stage::Linear && is_in_order(root)) return linear(root);

    // Kernels share their leaves, but each reads better with names of its own.
    for (const UOp node : nodes) {
      if (is_function_call(node)) {
        for (const UOp callee : callees_of(node)) function(node, callee);
      } else if (node.op() == Op::Call && !phrases_.contains(node[0])) {
        kernel(node[0]);
      }
    }
    define_sources(root);
    if (!has_outputs(root)) return line("{}", spelled(root).text);
    size_t count = root.sources().size();
    for (const DataCheck& check : checks) count -= check.shows_value ? 2 : 1;
    write_checks(checks, root.sources().subspan(count));
    for (size_t i = 0; i < count; ++i) {
      const std::string name = spell_name(root.arg_as<Names>()[i]);
      const std::string value = spell_operand(root[i], phrases_);
      line("output {}{}", name, value == name ? "" : " = " + value);
    }
  }

 private:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    out_.append(2 * std::min(depth_, kDeepestIndent), ' ');
    out_ += fmt::format(format, std::forward<Args>(args)...) + '\n';
  }

  Phrase spelled(UOp node) const { return spell(node, phrases_, options_); }

  void write_checks(std::span<const DataCheck> checks, std::span<const UOp> operands) {
    auto next = operands.begin();
    for (const DataCheck& check : checks) {
      Names parts{spell_operand(*next++, phrases_), quoted_string(check.opening)};
      if (check.shows_value) parts.push_back(spell_operand(*next++, phrases_));
      if (!check.closing.empty()) parts.push_back(quoted_string(check.closing));
      line("check {}", fmt::join(parts, ", "));
    }
  }

  void declare_dims(std::span<const UOp> nodes, std::span<const UOp> leaves) {
    const std::set<SizeVar> found = dims_to_declare(nodes, stage_);
    std::vector<SizeVar> dims(found.begin(), found.end());
    std::ranges::stable_sort(
        dims, {}, [&](const SizeVar& dim) { return std::ranges::find(leaves, dim.name, own_name); });
    for (const auto& [name, least, greatest] : dims) {
      if (stage_ == Stage::Tensor) taken_.insert(name);
      const Array* value = default_of(name);
      line("dim {}: {}..{}{}", spell_name(name), least, greatest,
           value != nullptr ? " = " + value->at(0).to_string() : "");
    }
    if (!dims.empty()) line("");
  }

  void declare_inputs(UOp root, std::span<const UOp> nodes) {
    std::unordered_map<std::string, UOp> outputs;
    for (size_t i = 0; has_outputs(root) && i < root.sources().size(); ++i) {
      taken_.insert(root.arg_as<Names>()[i]);
      outputs.emplace(root.arg_as<Names>()[i], root[i]);
    }
    UOps params(nodes.begin(), nodes.end());
    std::erase_if(params, [](UOp node) { return node.op() != Op::Param; });
    for (const UOp param : params) {
      taken_.insert(own_name(param));
      phrases_[param] = spelled(param);
      const Array* value = default_of(own_name(param));
      line("{} {}: {}{}", is_state(param) ? "state" : "input", phrases_[param].text,
           spell_type(type_of(param)),
           value != nullptr ? " = " + spell_array(*value, options_.longest_data) : "");
    }
    for (const UOp param : params) {
      // An output takes over its name, so the input needs another.
      const auto output = outputs.find(own_name(param));
      if (output != outputs.end() && output->second != param) bind(param, numbered("t"));
    }
    if (!params.empty()) line("");
  }

  const Array* default_of(const std::string& name) const {
    return options_.defaults != nullptr && options_.defaults->contains(name) ? &options_.defaults->at(name)
                                                                             : nullptr;
  }

  Printer nested() const {
    Printer inner(options_, out_);
    inner.outer_ = this;
    inner.stage_ = stage_;
    return inner;
  }

  /// Defines a function that `call` calls, unless an earlier call passed it the same types.
  void function(UOp call, UOp body) {
    const auto [entry, is_new] = functions_.try_emplace(callee_of(call, body));
    if (!is_new) return;
    std::string name = written_name(body);
    while (!is_function_name(name) || !function_names_.insert(name).second)
      name = fmt::format("function{}", next_number_["function"]++);
    entry->second = name;

    Printer inner = nested();
    Names parameters;
    Names declarations;
    for (const TensorType& type : argument_types(call)) {
      parameters.push_back(inner.numbered("arg"));
      declarations.push_back(fmt::format("{}: {}", parameters.back(), spell_type(type)));
    }
    for (const UOp node : nodes_outside_callees(body.sources())) {
      const size_t id = in_space(node, Space::Argument) ? node.arg_as<BufferArg>().id : parameters.size();
      if (id < parameters.size()) inner.phrases_[node] = {parameters[id]};
    }
    line("fn {}({}) -> {}:", name, fmt::join(declarations, ", "), spell_result_types(body, name));
    inner.depth_ = 1;
    inner.define_sources(body);
    inner.line("return {}", inner.operands(body.sources()));
    line("");
  }

  void kernel(UOp sink) {
    Printer inner = nested();
    inner.define_sources(sink);
    phrases_[sink] = inner.spelled(sink);
    // The kernel's own names are dead by now, so this one may be among them.
    bind(sink, numbered("kernel"));
    line("");
  }

  std::string operands(std::span<const UOp> nodes) const {
    Names items;
    for (const UOp node : nodes) items.push_back(spell_operand(node, phrases_));
    return fmt::to_string(fmt::join(items, ", "));
  }

  std::string spelled_call(UOp call) const {
    const auto name_of = [&](UOp function) {
      return (outer_ != nullptr ? outer_ : this)->functions_.at(callee_of(call, function));
    };
    const auto further = [&](std::span<const UOp> nodes) {
      return nodes.empty() ? "" : ", " + operands(nodes);
    };
    if (call.op() == Op::Call)
      return fmt::format("{}({})", name_of(call[0]), operands(call.sources().subspan(1)));
    if (call.op() == Op::Branch) {
      const auto [if_true, if_false, condition, arguments] = BranchCall(call.sources());
      return fmt::format("branch({}, {}, {}{})", spell_operand(condition, phrases_), name_of(if_true),
                         name_of(if_false), further(arguments));
    }
    const LoopCall loop(call);
    return fmt::format("{}({}, [{}], [{}]{})", call.op(), name_of(loop.function), operands(loop.carried),
                       operands(loop.sequences), further(loop.invariants));
  }

  /// One statement binds all the results of a call that has several.
  const std::string& result_name(UOp call) {
    Names& names = results_of_call_[key_of_call(call)];
    if (names.empty()) {
      while (names.size() < call[0].sources().size()) names.push_back(numbered("t"));
      line("{} = {}", fmt::join(names, ", "), spelled_call(call));
    }
    return names[result_position(call)];
  }

  /// Gives a phrase to each node below `root` that has none, and writes statements for those that need a
  /// name.
  void define_sources(UOp root) {
    const UOps nodes = toposort(
        root, [&](UOp node) { return node == root || (!phrases_.contains(node) && !has_outputs(node)); });
    count_uses(nodes);
    for (const UOp node : nodes) {
      if (node == root || node.is_const()) continue;
      if (node.op() == Op::Param || (node.op() == Op::Var && stage_ == Stage::Tensor)) {
        phrases_[node] = {spell_name(own_name(node))};
        continue;
      }
      if (node.op() == Op::Measure) {
        phrases_[node] = {spell_name(node.arg_as<VarArg>().name)};
        line("size {} = {}", phrases_[node].text, spell_operand(node[0], phrases_));
        continue;
      }
      if (node.op() == Op::Let) {
        const UOp tensor = node.sources().back();
        phrases_[node] = tensor.is_const() ? spelled(tensor) : phrases_.at(tensor);
        continue;
      }
      if (is_function_call(node) && node[0].sources().size() > 1) {
        phrases_[node] = {result_name(node)};
        continue;
      }
      phrases_[node] = is_function_call(node) ? Phrase{spelled_call(node)} : spelled(node);
      const bool is_output =
          has_outputs(root) && uses_[node] == 1 && std::ranges::count(root.sources(), node) == 1;
      if (!is_output && !can_inline(node)) bind(node, name_for(node));
    }
  }

  /// The parser lists what an entry adds sources first, so a node may be written inline only if it comes
  /// just before its user, or just before another source that is written inline.
  void linear(UOp root) {
    count_uses(root.sources());
    line("linear:");
    depth_ = 1;
    UOps pending;
    // A node's text lists the part of the order from `first` to `last`.
    std::unordered_map<UOp, size_t> first;
    std::unordered_map<UOp, size_t> last;
    for (const UOp node : root.sources()) {
      const std::span<const UOp> sources = node.sources();
      first[node] = last.emplace(node, last.size()).first->second;
      for (size_t i = sources.size(); i-- > 0 && !pending.empty();) {
        // A constant is written out wherever it is used, so an earlier source could list it too soon.
        const auto comes_before = [&](UOp other) { return last.at(other) < first.at(sources[i]); };
        if (sources[i] != pending.back() || !std::ranges::all_of(sources.first(i), comes_before)) continue;
        first[node] = first.at(sources[i]);
        pending.pop_back();
      }
      const auto is_pending = [&](UOp source) {
        return !source.is_const() && std::ranges::count(pending, source) != 0;
      };
      if (std::ranges::any_of(sources, is_pending)) flush(pending);
      if (node.op() != Op::Param) phrases_[node] = spelled(node);
      if (node.is_const() || (can_inline(node) && (node.dtype() != DType::Void || node.op() == Op::Group))) {
        pending.push_back(node);
        continue;
      }
      flush(pending);
      if ((node.op() == Op::End || node.op() == Op::EndIf) && depth_ > 1) --depth_;
      bind(node, name_for(node));
      if (node.op() == Op::Range || node.op() == Op::If) ++depth_;
    }
    flush(pending);
  }

  /// Writes entries for nodes that turned out not to be inline. Constants share lines.
  void flush(UOps& pending) {
    std::string constants;
    const auto end_line = [&] {
      if (!constants.empty()) line("{}", std::exchange(constants, ""));
    };
    for (const UOp node : std::exchange(pending, {})) {
      if (!node.is_const() || constants.size() > kLongestLine - 20) end_line();
      if (node.is_const()) {
        constants += (constants.empty() ? "" : ", ") + phrases_.at(node).text;
      } else {
        bind(node, name_for(node));
      }
    }
    end_line();
  }

  void count_uses(std::span<const UOp> nodes) {
    for (const UOp node : nodes) {
      for (const UOp source : node.sources()) ++uses_[source];
    }
  }

  bool can_inline(UOp node) {
    const bool stands_out = !own_name(node).empty() || node.op() == Op::Fold || node.op() == Op::Stage ||
                            node.op() == Op::Store || node.op() == Op::End || node.op() == Op::After;
    return uses_[node] == 1 && !stands_out && phrases_.at(node).text.size() <= kLongestInline;
  }

  void bind(UOp node, const std::string& name) {
    line("{} = {}", name, phrases_.at(node).text);
    phrases_[node] = {name};
  }

  std::string name_for(UOp node) {
    const std::string name = own_name(node);
    if (name.empty()) return numbered(node.dtype() == DType::Void ? "e" : "t");
    if (spell_name(name) != name) return numbered("t");
    return claim(name) ? name : numbered(name + "_");
  }

  std::string numbered(const std::string& prefix) {
    for (;;) {
      std::string name = fmt::format("{}{}", prefix, next_number_[prefix]++);
      if (claim(name)) return name;
    }
  }

  bool claim(const std::string& name) {
    return (outer_ == nullptr || !outer_->taken_.contains(name)) && taken_.insert(name).second;
  }

  const PrintOptions& options_;
  std::string& out_;
  const Printer* outer_ = nullptr;  ///< of the program, while one of its kernels or functions is printed
  Stage stage_ = Stage::Tensor;
  std::map<Callee, std::string> functions_;
  std::unordered_set<std::string> function_names_;
  std::map<CallKey, Names> results_of_call_;
  size_t depth_ = 0;
  Phrases phrases_;
  std::unordered_map<UOp, int64_t> uses_;
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, int64_t> next_number_;
};

}  // namespace
}  // namespace text

std::string print_program(UOp root, const PrintOptions& options) {
  std::string out;
  text::Printer(options, out).program(root);
  return out;
}

std::string print_program(const TensorProgram& program, int64_t longest_data) {
  UOps leaves;
  Inputs defaults;
  for (const DeclaredInput& input : all_inputs(program)) {
    leaves.push_back(input.param);
    if (input.default_value) defaults.emplace(input.name(), *input.default_value);
  }
  UOps operands;
  for (const DataCheck& check : program.checks) {
    const auto [holds, values] = requirement_behind(check.finding);
    operands.push_back(holds);
    if (check.shows_value) operands.push_back(values);
  }
  std::string out;
  const PrintOptions options{longest_data, &defaults};
  text::Printer(options, out).program(with_extra_results(program.sink, operands), leaves, program.checks);
  return out;
}

}  // namespace tenet
