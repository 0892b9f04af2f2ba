// C has no vectors, so neighbouring vector instructions share one loop over their lanes, which a compiler
// may turn back into vectors. A value is an array only if it is used after that loop.

#include "backends/c/renderer.h"

#include <algorithm>

#include "backends/c/elementwise.h"
#include "backends/c/text.h"
#include "backends/driver/instructions.h"
#include "ir/eval/evaluator.h"
#include "passes/codegen/linear.h"
#include "passes/kernel.h"

namespace tenet {
namespace {

using namespace c;

class BodyWriter : public BlockText {
 public:
  BodyWriter(UOp linear, Helpers& helpers)
      : helpers_(helpers), variables_(variables_of(linear)), shortened_(shortened_loops(linear)) {
    const ScratchLayout scratch = scratch_layout(linear);
    for (const UOp node : linear.sources()) {
      if (node.op() == Op::Store) written_.insert(storage_of(node[0][0]));
      for (const UOp source : node.op() == Op::Address ? std::span<const UOp>() : node.sources())
        users_[source.op() == Op::Address ? source[1] : source].push_back(node);
    }
    for (const UOp node : linear.sources()) {
      if (node.op() == Op::Buffer) declare(node, scratch);
    }
    open("for (int64_t task = first_task; task < end_task; ++task)");
    for (const UOp node : instructions_to_render(linear)) write(node);
    close();
  }

 private:
  void close() {
    flush();
    BlockText::close();
  }

  const std::string& new_name(UOp node, std::string_view prefix) {
    return names_[node] = fmt::format("{}{}", prefix, names_.size());
  }

  void declare(UOp buffer, const ScratchLayout& scratch) {
    const auto& arg = buffer.arg_as<BufferArg>();
    const std::string_view type = type_name(arg.dtype);
    if (arg.space == Space::Register)
      return line(fmt::format("{} {}[{}];", type, new_name(buffer, "total"), lanes_of(buffer)));
    const bool is_argument = arg.space == Space::Argument;
    line(fmt::format("{0}{1}* restrict const {2} = ({1}*){3};", written_.contains(buffer) ? "" : "const ",
                     type, new_name(buffer, is_argument ? "argument" : "local"),
                     is_argument ? fmt::format("arguments[{}]", arg.id)
                                 : fmt::format("(scratch + {})", scratch.offsets.at(buffer))));
  }

  void write(UOp node) {
    switch (node.op()) {
      case Op::Buffer: return;
      case Op::Const: names_[node] = literal(helpers_, node.value()); return;
      case Op::Range: return open_loop(node);
      case Op::If: flush(); return open(fmt::format("if ({})", names_.at(node[0])));
      case Op::End:
      case Op::EndIf: return close();
      case Op::Reduce: return combine_lanes(node);
      default: break;
    }
    if (lanes_of(node) > 1) return queue(node);
    // A scalar needs nothing that is queued, and no store is.
    if (node.op() == Op::Store) flush();
    write_statement(node, "0");
  }

  void open_loop(UOp range) {
    flush();
    const auto found = shortened_.find(range);
    const std::string trips =
        found == shortened_.end() ? fmt::to_string(range.extent()) : names_.at(found->second[0][1]);
    open(fmt::format("for (int64_t {0} = 0; {0} < {1}; ++{0})", new_name(range, "i"), trips));
  }

  void queue(UOp node) {
    // A lane must not load what an earlier lane of a later instruction has stored.
    const auto reads_elsewhere = [&](UOp other) {
      return other.op() == Op::Load && storage_of(other[0][0]) == storage_of(node[0][0]) &&
             (other[0][1] != node[0][1] || other[0].arg_as<int64_t>() == 1);
    };
    const bool stores = node.op() == Op::Store;
    if (!queued_.empty() &&
        (lanes_of(queued_[0]) != lanes_of(node) || (stores && std::ranges::any_of(queued_, reads_elsewhere))))
      flush();
    queued_.push_back(node);
    if (stores) flush();
  }

  void flush() {
    const UOps nodes = std::exchange(queued_, {});
    if (nodes.empty()) return;
    const NodeSet together(nodes.begin(), nodes.end());
    for (const UOp node : nodes) {
      if (node.op() == Op::Store ||
          std::ranges::all_of(users_[node], [&](UOp user) { return together.contains(user); }))
        continue;
      arrays_.insert(node);
      line(fmt::format("{} {}[{}];", type_name(node.dtype()), new_name(node, "v"), lanes_of(node)));
    }
    open(fmt::format("for (int lane = 0; lane < {}; ++lane)", lanes_of(nodes[0])));
    for (const UOp node : nodes) write_statement(node, "lane");
    close();
  }

  Operand operand(UOp node, std::string_view lane) const {
    return {arrays_.contains(node) ? fmt::format("{}[{}]", names_.at(node), lane) : names_.at(node),
            node.facts()};
  }

  void write_statement(UOp node, std::string_view lane) {
    if (node.op() == Op::Store) {
      const std::string gate =
          node[2].facts().is_true() ? "" : fmt::format("if ({}) ", operand(node[2], lane).text);
      return line(fmt::format("{}{} = {};", gate, element(node[0], lane), operand(node[1], lane).text));
    }
    const std::string value = expression(node, lane);
    if (arrays_.contains(node)) return line(fmt::format("{} = {};", operand(node, lane).text, value));
    line(fmt::format("const {} {} = {};", type_name(node.dtype()), new_name(node, "v"), value));
  }

  std::string element(UOp address, std::string_view lane) const {
    return fmt::format("{}[{}{}]", names_.at(storage_of(address[0])), operand(address[1], lane).text,
                       address.arg_as<int64_t>() > 1 ? fmt::format(" + {}", lane) : "");
  }

  std::string expression(UOp node, std::string_view lane) {
    if (node.op() == Op::Load) {
      const std::string held = element(node[0], lane) + (node.dtype() == DType::Bool ? " != 0" : "");
      return node[1].facts().is_true() ? held : fmt::format("{} ? {} : 0", operand(node[1], lane).text, held);
    }
    if (const auto* var = std::get_if<VarArg>(&node.arg())) {
      if (var->name == kCoreId) return "task";
      return fmt::format("variables[{}]",
                         std::ranges::find(variables_, var->name, &SizeVar::name) - variables_.begin());
    }
    if (node.op() == Op::Iota) return fmt::format("({}){}", type_name(node.dtype()), lane);
    if (has_flag(node.op(), View)) return operand(node[0], "0").text;
    std::vector<Operand> operands;
    for (const UOp source : node.sources()) operands.push_back(operand(source, lane));
    return elementwise(helpers_, node.op(), node.dtype(), operands);
  }

  void combine_lanes(UOp node) {
    flush();
    const Facts any = Facts::of_type(node.dtype());
    const std::string total = new_name(node, "v");
    const std::array operands{Operand{total, any}, Operand{operand(node[0], "lane").text, any}};
    line(fmt::format("{} {} = {};", type_name(node.dtype()), total, operand(node[0], "0").text));
    line(fmt::format("for (int lane = 1; lane < {}; ++lane) {} = {};", lanes_of(node[0]), total,
                     elementwise(helpers_, combiner(node.arg_as<ReduceArg>().kind), node.dtype(), operands)));
  }

  Helpers& helpers_;
  std::vector<SizeVar> variables_;
  NodeMap shortened_;
  NodeSet written_;
  std::unordered_map<UOp, UOps> users_;
  std::unordered_map<UOp, std::string> names_;
  NodeSet arrays_;
  UOps queued_;  ///< vector instructions that are to share a loop
};

}  // namespace

std::string CRenderer::render(UOp linear, std::string_view name) const {
  Helpers helpers;
  const BodyWriter body(linear, helpers);
  return fmt::format(
      "{}\n{}void {}(unsigned char* const* arguments, const int64_t* variables, unsigned char* scratch,\n"
      "    int64_t first_task, int64_t end_task) {{\n  (void)arguments, (void)variables, "
      "(void)scratch;\n{}}}\n",
      helpers.definitions(), linkage_ == Linkage::Internal ? "static " : "", name, body.text());
}

}  // namespace tenet
