#include "ir/text/dot.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "ir/analysis/spec.h"
#include "ir/core/calls.h"
#include "ir/core/traverse.h"
#include "ir/text/outline.h"
#include "ir/text/spelling.h"
#include "ir/text/words.h"

namespace tenet {
namespace {

constexpr size_t kLongestLine = 60;
constexpr size_t kMostLetters = 6;
constexpr size_t kMostOpsNamed = 4;

// Graphviz knows Courier's widths without a font library.
constexpr std::string_view kOpening = R"(digraph tenet {
  graph [bgcolor=transparent, nodesep=0.2, ranksep=0.3];
  node [shape=box, style=filled, color="#8c959f", fontname=Courier, fontsize=10, height=0.3, margin="0.08,0.04"];
  edge [color="#8c959f", arrowsize=0.5, fontname=Courier, labelfontsize=8, labelangle=30, labeldistance=1.1];
)";

/// Each line is cut to length. Graphviz reads `\` and `&` as escapes.
std::string as_label(const Names& lines) {
  std::string label;
  for (const std::string& line : lines) {
    if (!label.empty()) label += "\\n";
    for (size_t at = 0; at < line.size(); ++at) {
      const bool starts_character = (line[at] & 0xc0) != 0x80;
      if (at >= kLongestLine && starts_character) {
        label += "...";
        break;
      }
      if (line[at] == '"' || line[at] == '\\') label += '\\';
      label += line[at];
      if (line[at] == '&') label += "amp;";
    }
  }
  return '"' + label + '"';
}

/// Attributes, by the kind of work that the node does.
std::string_view style_of(UOp node) {
  const Op op = node.op();
  if (op == Op::Param || op == Op::Var) return R"(fillcolor="#d3f0d8", class=input)";
  if (op == Op::Reduce || op == Op::Fold || !callees_of(node).empty() || op == Op::Named)
    return R"(fillcolor="#ffe2b8")";
  if (op == Op::Load || op == Op::Store || op == Op::Stage) return R"(fillcolor="#ead9ff")";
  return has_flag(op, Elementwise) && node.dtype() != DType::Index ? R"(fillcolor="#d8eaff")"
                                                                   : R"(fillcolor="#f0f2f4")";
}

bool is_written_in_place(UOp node) {
  return node.is_const() || node.op() == Op::Range || node.op() == Op::Buffer;
}

/// The reductions of a kernel, and then its other arithmetic.
std::string summary_of(UOp kernel) {
  UOps nodes = toposort(kernel);
  std::ranges::stable_partition(nodes, [](UOp node) { return node.op() == Op::Fold; });
  std::vector<std::string_view> names;
  for (const UOp node : nodes) {
    const bool computes =
        has_flag(node.op(), Elementwise) && node.dtype() != DType::Index && node.dtype() != DType::Bool;
    if (node.op() != Op::Fold && !computes) continue;
    const std::string_view name = computes ? info(node.op()).name : name_of(node.arg_as<ReduceKind>());
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  if (names.size() > kMostOpsNamed) {
    names.resize(kMostOpsNamed);
    names.emplace_back("...");
  }
  return names.empty() ? "copy" : fmt::to_string(fmt::join(names, " "));
}

class DotWriter {
 public:
  std::string write(UOp sink) && {
    for (const UOp node : nodes_outside_callees(sink.sources())) {
      if (!is_written_in_place(node) && !is_result_of_call(node)) add_node(node);
    }
    const Names& names = sink.arg_as<Names>();
    for (size_t i = 0; i < names.size(); ++i) {
      Names lines{"output " + text::spell_name(names[i])};
      if (is_written_in_place(sink[i])) lines.push_back(print_expression(sink[i]));
      const std::string id = fmt::format("output{}", i);
      add_box(id, lines, R"(fillcolor="#ffdde0")");
      add_edge(sink[i], id, "");
    }
    return std::move(text_) + "}\n";
  }

 private:
  static std::string id_of(UOp node) {
    return fmt::format("n{}", (is_result_of_call(node) ? node[1] : node).id());
  }

  void add_box(const std::string& id, const Names& lines, std::string_view style) {
    text_ += fmt::format("  {0} [id={0}, label={1}, {2}];\n", id, as_label(lines), style);
  }

  void add_edge(UOp source, const std::string& user, const std::string& letter) {
    if (is_written_in_place(source) || source.op() == Op::Sink) return;
    text_ += fmt::format("  {} -> {}{};\n", id_of(source), user,
                         letter.empty() ? "" : fmt::format(" [headlabel={}]", letter));
  }

  void add_node(UOp node) {
    UOps operands;
    text::Phrases phrases;
    for (const UOp source : node.sources()) {
      if (source.is_const() || phrases.contains(source)) continue;
      const bool is_drawn = !is_written_in_place(source);
      phrases[source].text =
          is_drawn ? std::string(1, char('a' + operands.size() % kMostLetters)) : text::own_name(source);
      if (is_drawn) operands.push_back(source);
    }
    const bool is_spelt = operands.size() <= kMostLetters && callees_of(node).empty();
    add_box(id_of(node), lines_of(node, is_spelt ? &phrases : nullptr), style_of(node));
    const bool order_matters = is_spelt && operands.size() > 1 && !has_flag(node.op(), Commutative);
    for (const UOp operand : operands)
      add_edge(operand, id_of(node), order_matters ? phrases.at(operand).text : "");
  }

  static Names lines_of(UOp node, const text::Phrases* operands) {
    if (node.op() == Op::Call && !is_function_call(node))
      return {"kernel", summary_of(node[0]), text::spell_type(type_of(node[1]))};
    Names lines{operands != nullptr ? text::spell(node, *operands, {.longest_data = 4}).text
                                    : std::string(op_name(node))};
    if (is_function_call(node)) lines[0] += " " + text::written_name(node[0]);
    for (const UOp loop : node.bound_ranges()) {
      lines.push_back(fmt::format("{} < {}, {}", text::own_name(loop), loop.extent(),
                                  text::kRoleWords[size_t(loop.role())]));
    }
    if (!node.shape().empty() && node.op() != Op::Data) lines.push_back(text::spell_type(type_of(node)));
    return lines;
  }

  std::string text_{kOpening};
};

}  // namespace

std::string print_dot(UOp sink) { return DotWriter().write(sink); }

}  // namespace tenet
