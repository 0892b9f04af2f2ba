// Decides which nodes get a statement of their own, and what they are called.

#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_set>

#include "ir/spec.h"
#include "ir/text/constants.h"
#include "ir/text/spelling.h"
#include "ir/text/words.h"
#include "ir/traverse.h"
#include "ir/typing.h"

namespace tenet {
namespace text {
namespace {

/// Longer expressions get a name. Each level of nesting takes a character, so this also keeps every
/// expression well under kMaxExpressionHeight.
constexpr size_t kLongestInline = 64;
constexpr size_t kLongestLine = 100;
constexpr size_t kLongestQuoted = 2000;
constexpr size_t kDeepestIndent = 32;

bool has_outputs(UOp root) { return root.op() == Op::Sink && !root.arg_as<Names>().empty(); }

/// Whether a Linear lists nodes once each and after their sources, which its block form relies on.
bool is_in_order(UOp linear) {
  std::unordered_set<UOp> listed;
  return std::ranges::all_of(linear.sources(), [&](UOp node) {
    return std::ranges::all_of(node.sources(), [&](UOp source) { return listed.contains(source); }) &&
           listed.insert(node).second;
  });
}

Stage apparent_stage(UOp root, std::span<const UOp> nodes) {
  if (root.op() == Op::Linear) return Stage::Linear;
  if (!has_outputs(root)) return Stage::Kernel;
  const auto fits = [&](UOp node) {
    return node == root || (is_tensor_op(node.op()) && node.dtype() != DType::Index);
  };
  return std::ranges::all_of(nodes, fits) ? Stage::Tensor : Stage::KernelGraph;
}

class Printer {
 public:
  Printer(const PrintOptions& options, std::string& out) : options_(options), out_(out) {}

  void program(UOp root) {
    const UOps nodes = toposort(root);
    const Stage stage = apparent_stage(root, nodes);
    line("tenet {}", kFormatVersion);
    if (stage != Stage::Tensor) line("stage {}", name_of(stage));
    line("");
    declare_inputs(root, nodes);
    if (stage == Stage::Linear && is_in_order(root)) return linear(root);

    // Kernels share their leaves, but each reads better with names of its own.
    for (const UOp node : nodes) {
      if (node.op() == Op::Call && !phrases_.contains(node[0])) kernel(node[0]);
    }
    define_sources(root, toposort(root, [&](UOp node) { return !phrases_.contains(node); }));
    if (!has_outputs(root)) return line("{}", spelled(root).text);
    for (size_t i = 0; i < root.sources().size(); ++i) {
      const std::string name = spell_name(root.arg_as<Names>()[i]);
      const std::string value = root[i].is_const() ? spelled(root[i]).text : phrases_.at(root[i]).text;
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
      line("input {}: {}{}", phrases_[param].text, type_of(param), default_clause(own_name(param)));
    }
    for (const UOp param : params) {
      // An output takes over its name, so the input needs another.
      const auto output = outputs.find(own_name(param));
      if (output != outputs.end() && output->second != param) bind(param, numbered("t"));
    }
    if (!params.empty()) line("");
  }

  std::string default_clause(const std::string& input) const {
    if (options_.defaults == nullptr || !options_.defaults->contains(input)) return "";
    return " = " + spell_array(options_.defaults->at(input), options_.longest_data);
  }

  void kernel(UOp sink) {
    Printer inner(options_, out_);
    inner.outer_ = this;
    inner.define_sources(sink, toposort(sink));
    phrases_[sink] = inner.spelled(sink);
    // The kernel's own names are dead by now, so this one may be among them.
    bind(sink, numbered("kernel"));
    line("");
  }

  /// Gives a phrase to each of `nodes` but `root`, and writes statements for those that need a name.
  void define_sources(UOp root, std::span<const UOp> nodes) {
    count_uses(nodes);
    for (const UOp node : nodes) {
      if (node == root || node.is_const()) continue;
      phrases_[node] = node.op() == Op::Param ? outer_->phrases_.at(node) : spelled(node);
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
  const Printer* outer_ = nullptr;  ///< of the kernel graph, while one of its kernels is printed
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
