#include "ir/analysis/spec.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

#include "ir/core/calls.h"
#include "ir/core/computed_sizes.h"
#include "ir/core/pitch.h"
#include "ir/core/places.h"
#include "ir/core/postorder.h"
#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"
#include "ir/core/typing.h"
#include "ir/eval/evaluator.h"
#include "ir/text/text.h"
#include "ir/text/words.h"

namespace tenet {
namespace {

constexpr size_t kLongestQuotedNode = 240;

bool is_one_of(UOp node, std::initializer_list<Op> ops) { return std::ranges::count(ops, node.op()) != 0; }

bool loads_from(UOp value, Space space) {
  return value.op() == Op::Load && in_space(storage_of(value[0][0]), space);
}

/// The checks of one program. Types and shapes were checked when its nodes were made.
class Checker {
 public:
  explicit Checker(Stage stage) : stage_(stage) {}

  void tensor(UOp root) {
    named_results(root);
    for (const UOp node : tensors_of(root)) {
      require(node.op() != Op::Buffer, node, "this op has no place here");
      if (node.op() == Op::Param) input(node, root);
    }
    for (const UOp node : toposort(root)) {
      for (const UOp function : callees_of(node)) function_call(node, function);
    }
    variables(root);
    if (!find_all(root, Op::Measure).empty()) computed_sizes(root);
  }

  void kernel_graph(UOp root) {
    named_results(root);
    for (const UOp result : root.sources()) {
      require(is_result_of_call(result) || is_state(result), result,
              "a result must be a buffer after the call that writes it");
    }
    std::unordered_set<UOp> written;
    for (const UOp node : nodes_outside_callees(root.sources())) {
      require(is_one_of(node, {Op::Param, Op::Data, Op::After, Op::Call}) || in_space(node, Space::Global),
              node, "this op has no place here");
      if (node.op() == Op::Param) input(node, root);
      if (node.op() == Op::Call) {
        call(node);
        const bool waits = node[1].op() == Op::After && !is_result_of_call(node[1]);
        require(written.insert(waits ? node[1][0] : node[1]).second, node,
                "another call writes the same state of this buffer");
      }
      if (node.op() == Op::After && !is_result_of_call(node)) {
        const auto only_reads = [&](UOp call) {
          return call.op() == Op::Call && storage_of(call[1]) != storage_of(node);
        };
        require(node.sources().size() > 1 && std::ranges::all_of(node.sources().subspan(1), only_reads), node,
                "`after` takes a buffer, and the call that writes it or calls that write other buffers");
      }
    }
    variables(root);
  }

  void kernel(UOp root) {
    require(root.op() == Op::Sink && root.arg_as<Names>().empty(), root,
            "the root must be a sink of effects");
    for (const UOp range : root.free_ranges()) require(false, range, "nothing closes this range");
    const UOps nodes = toposort(root.sources());
    for (const UOp node : nodes) kernel_node(node);
    stores_stay_in_their_stage(root, nodes);
    loops_do_not_shadow(nodes);
  }

  void linear(UOp root) {
    require(root.op() == Op::Linear, root, "the root must be a `linear`");
    llvm::DenseMap<UOp, UOp> block_of;  // the Range or If that was innermost; `root` at the top
    llvm::DenseSet<UOp> closed;
    llvm::DenseSet<UOp> by_thread;
    UOps open;
    for (const UOp node : root.sources()) {
      linear_node(node);
      const auto varies = [&](UOp source) { return by_thread.contains(source); };
      if (node.op() == Op::Thread || std::ranges::any_of(node.sources(), varies)) by_thread.insert(node);
      require(node.op() != Op::If || !varies(node), node, "the threads of a group must all take one branch");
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
      require(block_of.try_emplace(node, open.empty() ? root : open.back()).second, node,
              "it is listed twice");
    }
    for (const UOp block : open) require(false, block, "nothing closes it");
  }

 private:
  void require(bool holds, UOp node, std::string_view problem) const {
    if (holds) return;
    std::string quote = print_expression(node);
    if (quote.size() > kLongestQuotedNode) quote = quote.substr(0, kLongestQuotedNode) + "...";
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

  /// The nodes of a program or a function, without those of the functions that it calls.
  UOps tensors_of(UOp root) const {
    UOps nodes = nodes_outside_callees(root.sources());
    for (const UOp node : nodes) {
      require(is_tensor_op(node.op()) || in_space(node, Space::Argument), node, "this op has no place here");
      require(node.dtype() != DType::Index && node.dtype() != DType::Void, node,
              "a tensor needs a machine type");
      if (node.op() != Op::Var) continue;
      const auto& var = node.arg_as<VarArg>();
      require(var.dtype == DType::I64 && var.min && var.max && *var.min >= 0 && *var.max <= kMaxElements,
              node, "a variable must be a size: an i64 with bounds from 0 to 2^48");
    }
    return nodes;
  }

  void input(UOp param, UOp root) {
    const std::string& name = param.arg_as<ParamArg>().name;
    unique(name, param, "two inputs have this name");
    if (!is_state(param)) return;
    const Names& results = root.arg_as<Names>();
    const size_t next = std::ranges::find(results, name) - results.begin();
    require(next < results.size() && type_of(root[next]) == type_of(param), param,
            "a state needs an output of the same name and type, which is its next value");
  }

  void variables(UOp root) const {
    const std::vector<SizeVar> all = variables_named_in({&root, 1});
    for (size_t i = 0; i < all.size(); ++i) {
      if (all[i].name == kCoreId || is_pitch(all[i].name) || by_key_.contains(all[i].name))
        require(false, root, fmt::format("the name `{}` is taken, so no size may have it", all[i].name));
      if (i > 0 && all[i].name == all[i - 1].name)
        require(false, root, fmt::format("two sizes are called `{}`", all[i].name));
    }
  }

  /// A computed size has a value only in the program or function that computes it, and in what that calls.
  void computed_sizes(UOp root) const {
    std::unordered_map<UOp, std::set<SizeVar>> needs;   // by function: what it must be given
    std::unordered_map<UOp, std::set<SizeVar>> within;  // by function: what it or its callees compute
    for (const UOp body : find_all(root, Op::Sink)) {
      const ComputedSizes own(body.sources());
      own.needed_by(body.sources());  // none may need itself
      std::set<SizeVar> named;
      std::set<SizeVar> inner;
      for (const UOp node : nodes_outside_callees(body.sources())) {
        for (const SizeVar& size : variables_named_by(node)) {
          require(!own.defines(size) || !is_buffer(node), node,
                  "the type of an input cannot use a size that is computed");
          named.insert(size);
        }
        for (const UOp callee : callees_of(node)) {
          named.insert(needs[callee].begin(), needs[callee].end());
          inner.insert(within[callee].begin(), within[callee].end());
        }
      }
      for (const SizeVar& size : named) {
        if (inner.contains(size))
          require(false, body,
                  fmt::format("the size `{}` is used outside the function that computes it", size.name));
        (own.defines(size) ? within : needs)[body].insert(size);
      }
      within[body].merge(inner);
    }
  }

  void function_call(UOp node, UOp function) {
    const auto [entry, is_new] = parameters_.try_emplace(function);
    for (const UOp inner : is_new ? tensors_of(function) : UOps()) {
      require(inner.op() != Op::Param, inner, "a function sees only its arguments");
      if (inner.op() == Op::Buffer) entry->second.push_back(inner);
    }
    const std::vector<TensorType> given = argument_types(node);
    for (const UOp parameter : entry->second) passes(given, parameter);
  }

  void passes(std::span<const TensorType> given, UOp parameter) const {
    const int64_t id = parameter.arg_as<BufferArg>().id;
    require(id >= 0 && id < std::ssize(given) && given[id] == type_of(parameter), parameter,
            "the call passes no argument of this type and shape in this position");
  }

  void call(UOp node) const {
    Checker(Stage::Kernel).kernel(node[0]);
    const std::span<const UOp> arguments = node.sources().subspan(1);
    const UOp written = arguments.empty() ? UOp() : storage_of(arguments[0]);
    require(written && (in_space(written, Space::Global) || is_state(written)), node,
            "its first argument must be the global buffer or the state that it writes");
    for (const UOp read : arguments.subspan(1)) {
      require(read.op() != Op::Buffer, node, "it reads a buffer that no call has written");
    }
    const std::vector<TensorType> given = argument_types(node);
    for (const UOp inner : toposort(node[0])) {
      if (inner.op() == Op::Store && in_space(buffer_beneath(inner[0]), Space::Argument)) {
        require(buffer_beneath(inner[0]).arg_as<BufferArg>().id == 0, inner,
                "a kernel may write only its first argument");
      }
      if (in_space(inner, Space::Argument)) passes(given, inner);
    }
  }

  /// What kernels and linear programs have in common.
  void instruction(UOp node, std::initializer_list<Op> own_ops) {
    const bool shared =
        has_flag(node.op(), Elementwise) ||
        is_one_of(node, {Op::Const, Op::Range, Op::Var, Op::Iota, Op::Reshape, Op::Expand, Op::Reduce,
                         Op::Buffer, Op::Address, Op::Load, Op::Store, Op::Prefetch, Op::End, Op::Group});
    require(shared || is_one_of(node, own_ops), node, "this op has no place here");
    if (in_space(node, Space::Argument)) {
      const int64_t id = node.arg_as<BufferArg>().id;
      require(id >= 0, node, "arguments are numbered from 0");
      unique(fmt::to_string(id), node, "two arguments have this position");
    }
    if (node.op() == Op::After) return;
    const bool accesses = is_one_of(node, {Op::Load, Op::Store, Op::AsyncStore});
    const bool takes_place =
        accesses || is_movement(node) || is_one_of(node, {Op::Index, Op::Address, Op::Stage});
    for (const UOp source : node.sources().subspan(takes_place ? 1 : 0)) {
      require(!is_buffer(source), node, "it uses a buffer as a value");
      require(!is_place(source), node, "it uses a place as a value");
    }
    for (size_t i = accesses || node.op() == Op::Prefetch ? 1 : 0; i < node.sources().size(); ++i)
      require(node[i].op() != Op::Address, node, "it uses a place as a value");
  }

  void kernel_node(UOp node) {
    instruction(node, {Op::Index, Op::Fold, Op::Stage, Op::Permute, Op::Pad, Op::Shrink, Op::Flip, Op::Mma,
                       Op::Fragment});
    const bool takes_whole = is_movement(node) || is_one_of(node, {Op::Load, Op::Store});
    require(is_buffer(node) || (!node.is_symbolic() && !(takes_whole && node[0].is_symbolic()) &&
                                !std::holds_alternative<SizeLists>(node.arg())),
            node, "a view or a shaped value needs fixed sizes");
    switch (node.op()) {
      case Op::Buffer:
        return require(in_space(node, Space::Argument) || in_space(node, Space::Local), node,
                       "a buffer must be an argument or local");
      case Op::Stage:
        return require(in_space(buffer_beneath(node[0]), Space::Local), node,
                       "only a local buffer can be staged");
      case Op::Load:
        return require(!in_space(buffer_beneath(node[0]), Space::Local), node,
                       "a local buffer is read through its `stage`");
      case Op::Store:
        return require(buffer_beneath(node[0]).op() == Op::Buffer, node, "a staged buffer is read-only");
      case Op::Prefetch: return require(node.dtype() != DType::Void, node, "it must be given a value");
      case Op::Mma:
      case Op::Fragment:
        return require(node.sources().back().op() == Op::Range, node, "it must be given its loops");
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
        if (effect.op() == Op::Store) check(effect, buffer_beneath(effect[0]));
      }
    };
    each_store(root.sources(), [&](UOp store, UOp buffer) {
      require(in_space(buffer, Space::Argument), store, "a local buffer is written only by its `stage`");
    });
    for (const UOp node : nodes) {
      if (node.op() != Op::Stage) continue;
      each_store(node.sources().last(1), [&](UOp store, UOp buffer) {
        require(buffer == buffer_beneath(node[0]), store, "a `stage` may write only its own buffer");
      });
    }
  }

  void loops_do_not_shadow(std::span<const UOp> nodes) const {
    llvm::DenseMap<UOp, UOps> closed_within;  // sorted, and only of nodes that hold a loop
    for (const UOp node : nodes) {
      UOps closed;
      const auto add = [&](UOp source) {
        const auto found = closed_within.find(source);
        if (found == closed_within.end()) return;
        std::ranges::set_union(std::exchange(closed, {}), found->second, std::back_inserter(closed),
                               std::less());
      };
      // A Fold's initial value is made before its loops start.
      const size_t before_loop = node.op() == Op::Fold ? 1 : 0;
      std::ranges::for_each(node.operands().subspan(before_loop), add);
      for (const UOp range : node.bound_ranges()) {
        const auto place = std::lower_bound(closed.begin(), closed.end(), range);
        require(place == closed.end() || *place != range, range, "two nested loops close this range");
        closed.insert(place, range);
      }
      std::ranges::for_each(node.operands().first(before_loop), add);
      if (!closed.empty()) closed_within.try_emplace(node, std::move(closed));
    }
  }

  void linear_node(UOp node) {
    instruction(node, {Op::If, Op::EndIf, Op::After, Op::Thread, Op::Barrier, Op::Shuffle, Op::Mma,
                       Op::Fragment, Op::AsyncStore, Op::Commit, Op::Wait});
    require(is_buffer(node) || node.shape().size() <= 1, node, "a value must be a scalar or a vector");
    if (is_one_of(node, {Op::Reshape, Op::Expand})) {
      require(!is_buffer(node[0]) && element_count(node[0].shape()) == 1, node,
              "only a single value can be broadcast");
    }
    if (node.op() == Op::Reduce) {
      require(node.arg_as<ReduceArg>().axes == Ints{0}, node, "only a vector can be reduced");
    }
    if (is_one_of(node, {Op::Load, Op::Store, Op::AsyncStore})) {
      require(node[0].op() == Op::Address, node, "it must go through an address");
    }
    require(node.dtype() != DType::Index || is_buffer(node) || is_one_of(node, {Op::Address, Op::Load}) ||
                node.facts().fits(DType::I64),
            node, "it is not known to fit in 64 bits");
    switch (node.op()) {
      case Op::Buffer: return require(!in_space(node, Space::Global), node, "a kernel sees no global buffer");
      case Op::Range:
        return require(node.role() == Role::Serial || node.role() == Role::Ordered, node,
                       "a loop must be serial or ordered");
      case Op::End: return require(node.bound_ranges().size() == 1, node, "it must close exactly one range");
      case Op::Prefetch:
        return require(node.sources().size() == 1 && node[0].shape().empty(), node,
                       "it takes one address, and no value");
      case Op::Thread:
        return unique(std::string(text::kRoleWords[static_cast<size_t>(node.role())]), node,
                      "two threads have this role");
      case Op::AsyncStore:
        return require(
            in_space(storage_of(node[0][0]), Space::Shared) && loads_from(node[1], Space::Argument), node,
            "it must copy from an argument to shared memory");
      case Op::Fragment:
        require(loads_from(node[0], Space::Shared) && node[0][0].arg_as<int64_t>() == 8 &&
                    node[0][1].facts().is_true(),
                node, "it must take one ungated run of shared memory");
        [[fallthrough]];
      case Op::Mma:
        require(node.sources().back().op() != Op::Range, node, "it takes no loops here");
        [[fallthrough]];
      case Op::Shuffle: return require(by_key_.contains("lane"), node, "no `thread` has named the lanes");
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
  std::unordered_map<UOp, UOps> parameters_;  ///< of each function
};

}  // namespace

std::string_view name_of(Stage stage) { return text::kStageWords[static_cast<size_t>(stage)]; }

bool is_tensor_op(Op op) {
  constexpr std::array kOthers = {Op::Const, Op::Param, Op::Data,   Op::Iota,    Op::Var,    Op::Put,
                                  Op::Call,  Op::Pad,   Op::Gather, Op::Scatter, Op::Reduce, Op::Named,
                                  Op::Scan,  Op::While, Op::Branch, Op::Measure, Op::Let};
  return has_flag(op, Elementwise) || has_flag(op, View) || has_flag(op, Annotation) ||
         std::ranges::count(kOthers, op) != 0;
}

bool is_result_of_call(UOp node) {
  return node.op() == Op::After && node.sources().size() == 2 && node[1].op() == Op::Call &&
         node[1].sources().size() > 1 && node[1][1] == node[0];
}

bool is_scheduled(UOp sink) { return std::ranges::count(sink.sources(), Op::After, &UOp::op) > 0; }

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
