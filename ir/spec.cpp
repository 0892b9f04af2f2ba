#include "ir/spec.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

#include "ir/evaluator.h"
#include "ir/text.h"
#include "ir/text/words.h"
#include "ir/traverse.h"
#include "ir/typing.h"

namespace tenet {
namespace {

constexpr size_t kLongestQuote = 240;

bool is_one_of(UOp node, std::initializer_list<Op> ops) { return std::ranges::count(ops, node.op()) != 0; }

bool is_in(UOp node, Space space) {
  return node.op() == Op::Buffer && node.arg_as<BufferArg>().space == space;
}

/// The buffer behind any number of Afters.
UOp underlying(UOp buffer) {
  while (buffer.op() == Op::After) buffer = buffer[0];
  return buffer;
}

/// The checks of one program. Types and shapes were checked when its nodes were made.
class Checker {
 public:
  explicit Checker(Stage stage) : stage_(stage) {}

  void tensor(UOp root) {
    named_results(root);
    for (const UOp node : toposort(root.sources())) {
      require(is_tensor_op(node.op()), node, "this op has no place here");
      require(node.dtype() != DType::Index, node, "a tensor needs a machine type");
      if (node.op() == Op::Param) unique(node.arg_as<ParamArg>().name, node, "two inputs have this name");
    }
  }

  void kernel_graph(UOp root) {
    named_results(root);
    for (const UOp result : root.sources()) {
      require(result.op() == Op::After, result, "a result must be a buffer after the call that writes it");
    }
    std::unordered_set<UOp> written;
    for (const UOp node : toposort(root.sources(), [](UOp next) { return next.op() != Op::Sink; })) {
      require(is_one_of(node, {Op::Param, Op::Data, Op::After, Op::Call}) || is_in(node, Space::Global), node,
              "this op has no place here");
      if (node.op() == Op::Param) unique(node.arg_as<ParamArg>().name, node, "two inputs have this name");
      if (node.op() == Op::Call) {
        call(node);
        require(written.insert(node[1]).second, node, "another call writes the same state of this buffer");
      }
      if (node.op() == Op::After) {
        require(node.sources().size() == 2 && node[1].op() == Op::Call && node[1][1] == node[0], node,
                "`after` takes a buffer and the call that writes it");
      }
    }
  }

  void kernel(UOp root) {
    require(root.op() == Op::Sink && root.arg_as<Names>().empty(), root,
            "the root must be a sink of effects");
    for (const UOp range : root.free_ranges()) require(false, range, "nothing closes this range");
    const UOps nodes = toposort(root.sources());
    std::unordered_set<UOp> stored;
    for (const UOp node : nodes) {
      kernel_node(node);
      if (node.op() == Op::Store) stored.insert(node[0][0]);
    }
    for (const UOp node : nodes) {
      require(node.op() != Op::Load || !stored.contains(node[0][0]), node,
              "the kernel also writes this buffer");
    }
    stores_stay_in_their_stage(root, nodes);
    loops_do_not_shadow(nodes);
  }

  void linear(UOp root) {
    require(root.op() == Op::Linear, root, "the root must be a `linear`");
    std::unordered_map<UOp, UOp> block_of;  // the Range or If that was innermost; `root` at the top
    std::unordered_set<UOp> closed;
    UOps open;
    for (const UOp node : root.sources()) {
      linear_node(node);
      for (const UOp source : node.sources()) {
        require(block_of.contains(source), source, "it is used before it is listed");
        const bool only_orders = is_one_of(source, {Op::End, Op::EndIf});
        require(only_orders || !closed.contains(block_of.at(source)), source,
                "it is used after its block ends");
      }
      if (is_one_of(node, {Op::End, Op::EndIf})) {
        require(!open.empty() && open.back() == node.sources().back(), node,
                "it must close the innermost block");
        closed.insert(open.back());
        open.pop_back();
      }
      if (is_one_of(node, {Op::Range, Op::If})) open.push_back(node);
      require(block_of.emplace(node, open.empty() ? root : open.back()).second, node, "it is listed twice");
    }
    for (const UOp block : open) require(false, block, "nothing closes it");
  }

 private:
  void require(bool holds, UOp node, std::string_view problem) const {
    if (holds) return;
    std::string quote = print_expression(node);
    if (quote.size() > kLongestQuote) quote = quote.substr(0, kLongestQuote) + "...";
    fail("not a valid {} program: at the `{}` {}: {}", name_of(stage_), node.op(), quote, problem);
  }

  void unique(const std::string& key, UOp node, std::string_view problem) {
    require(by_key_.emplace(key, node).first->second == node, node, problem);
  }

  void named_results(UOp root) const {
    require(root.op() == Op::Sink && root.arg_as<Names>().size() == root.sources().size(), root,
            "the root must be a sink of named results");
    std::set<std::string_view> names;
    for (const std::string& name : root.arg_as<Names>()) {
      if (!names.insert(name).second) require(false, root, fmt::format("two outputs are called `{}`", name));
    }
  }

  void call(UOp node) const {
    Checker(Stage::Kernel).kernel(node[0]);
    const std::span<const UOp> arguments = node.sources().subspan(1);
    require(!arguments.empty() && is_in(underlying(arguments[0]), Space::Global), node,
            "its first argument must be the global buffer that it writes");
    for (const UOp read : arguments.subspan(1)) {
      require(read.op() != Op::Buffer, node, "it reads a buffer that no call has written");
    }
    for (const UOp inner : toposort(node[0])) {
      if (inner.op() == Op::Store && is_in(inner[0][0], Space::Argument)) {
        require(inner[0][0].arg_as<BufferArg>().id == 0, inner, "a kernel may write only its first argument");
      }
      if (!is_in(inner, Space::Argument)) continue;
      const int64_t id = inner.arg_as<BufferArg>().id;
      require(id < std::ssize(arguments) && type_of(arguments[id]) == type_of(inner), inner,
              "the call passes no argument of this type and shape in this position");
    }
  }

  /// What kernels and linear programs have in common.
  void instruction(UOp node, std::initializer_list<Op> own_ops) {
    const bool shared =
        has_flag(node.op(), Elementwise) ||
        is_one_of(node, {Op::Const, Op::Range, Op::Var, Op::Iota, Op::Reshape, Op::Expand, Op::Reduce,
                         Op::Buffer, Op::Address, Op::Load, Op::Store, Op::End, Op::Group});
    require(shared || is_one_of(node, own_ops), node, "this op has no place here");
    require(is_buffer(node) || node.shape().size() <= 1, node, "a value must be a scalar or a vector");
    if (is_one_of(node, {Op::Reshape, Op::Expand})) {
      require(element_count(node[0].shape()) == 1, node, "only a single value can be broadcast");
    }
    if (node.op() == Op::Reduce) {
      require(node.arg_as<ReduceArg>().axes == Ints{0}, node, "only a vector can be reduced");
    }
    if (is_in(node, Space::Argument)) {
      const int64_t id = node.arg_as<BufferArg>().id;
      require(id >= 0, node, "arguments are numbered from 0");
      unique(fmt::to_string(id), node, "two arguments have this position");
    }
    if (is_one_of(node, {Op::After, Op::Stage})) return;
    for (size_t i = 0; i < node.sources().size(); ++i) {
      const bool wants_buffer = i == 0 && is_one_of(node, {Op::Index, Op::Address});
      const bool wants_place = i == 0 && is_one_of(node, {Op::Load, Op::Store});
      require(wants_buffer || !is_buffer(node[i]), node, "it uses a buffer as a value");
      require(wants_place || !is_one_of(node[i], {Op::Index, Op::Address}), node,
              "it uses a place as a value");
    }
  }

  void kernel_node(UOp node) {
    instruction(node, {Op::Index, Op::Fold, Op::Stage});
    switch (node.op()) {
      case Op::Buffer:
        return require(is_in(node, Space::Argument) || is_in(node, Space::Local), node,
                       "a buffer must be an argument or local");
      case Op::Stage: return require(is_in(node[0], Space::Local), node, "only a local buffer can be staged");
      case Op::Load:
        return require(!is_in(node[0][0], Space::Local), node, "a local buffer is read through its `stage`");
      case Op::Store: return require(node[0][0].op() == Op::Buffer, node, "a staged buffer is read-only");
      case Op::Fold:
        for (const UOp range : node.bound_ranges()) {
          require(!node[0].depends_on(range), node, "its initial value uses its own range");
        }
        return;
      default: return;
    }
  }

  /// The effect of a Stage writes its buffer alone, and the effects of the root write arguments alone.
  void stores_stay_in_their_stage(UOp root, std::span<const UOp> nodes) const {
    const auto each_store = [](std::span<const UOp> effects, const auto& check) {
      for (const UOp effect : toposort(effects, [](UOp node) { return node.dtype() == DType::Void; })) {
        if (effect.op() == Op::Store) check(effect, effect[0][0]);
      }
    };
    each_store(root.sources(), [&](UOp store, UOp buffer) {
      require(is_in(buffer, Space::Argument), store, "a local buffer is written only by its `stage`");
    });
    for (const UOp node : nodes) {
      if (node.op() != Op::Stage) continue;
      each_store(node.sources().last(1), [&](UOp store, UOp buffer) {
        require(buffer == node[0], store, "a `stage` may write only its own buffer");
      });
    }
  }

  void loops_do_not_shadow(std::span<const UOp> nodes) const {
    std::unordered_map<UOp, std::set<UOp>> closed_within;
    for (const UOp node : nodes) {
      std::set<UOp>& closed = closed_within[node];
      const auto add = [&](UOp source) {
        closed.insert(closed_within[source].begin(), closed_within[source].end());
      };
      // A Fold's initial value is made before its loops start.
      const size_t before_loop = node.op() == Op::Fold ? 1 : 0;
      std::ranges::for_each(node.operands().subspan(before_loop), add);
      for (const UOp range : node.bound_ranges()) {
        require(closed.insert(range).second, range, "two nested loops close this range");
      }
      std::ranges::for_each(node.operands().first(before_loop), add);
    }
  }

  void linear_node(UOp node) {
    instruction(node, {Op::If, Op::EndIf, Op::After});
    require(node.dtype() != DType::Index || is_buffer(node) || is_one_of(node, {Op::Address, Op::Load}) ||
                node.facts().fits(DType::I64),
            node, "it is not known to fit in 64 bits");
    switch (node.op()) {
      case Op::Buffer: return require(!is_in(node, Space::Global), node, "a kernel sees no global buffer");
      case Op::Range:
        return require(node.role() == Role::Serial || node.role() == Role::Ordered, node,
                       "a loop must be serial or ordered");
      case Op::End: return require(node.bound_ranges().size() == 1, node, "it must close exactly one range");
      case Op::Address: return require(node[1].dtype() == DType::Index, node, "an offset must be an index");
      case Op::Var: {
        const auto& var = node.arg_as<VarArg>();
        if (var.name != kCoreId) return;
        require(var.dtype == DType::Index, node, "it must be an index");
        return unique(var.name, node, "two variables have this name");
      }
      default: return;
    }
  }

  Stage stage_;
  std::map<std::string, UOp> by_key_;
};

}  // namespace

std::string_view name_of(Stage stage) { return text::kStageWords[static_cast<size_t>(stage)]; }

bool is_tensor_op(Op op) {
  constexpr std::array kOthers = {Op::Const, Op::Param,  Op::Data,    Op::Iota,
                                  Op::Pad,   Op::Gather, Op::Scatter, Op::Reduce};
  return has_flag(op, Elementwise) || has_flag(op, View) || std::ranges::count(kOthers, op) != 0;
}

void check_stage(UOp root, Stage stage) {
  Checker checker(stage);
  switch (stage) {
    case Stage::Tensor: return checker.tensor(root);
    case Stage::KernelGraph: return checker.kernel_graph(root);
    case Stage::Kernel: return checker.kernel(root);
    case Stage::Linear: return checker.linear(root);
  }
}

}  // namespace tenet
