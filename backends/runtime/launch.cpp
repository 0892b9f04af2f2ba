#include "backends/runtime/launch.h"

#include <algorithm>

#include "ir/eval/arithmetic.h"

namespace tenet {
namespace {

constexpr size_t kMostPending = 64;

}  // namespace

Formula Formula::of(UOp expression, std::span<const SizeVar> variables) {
  // Each node before its second operand, and that before its first, is postfix order backwards.
  std::vector<Step> steps;
  for (UOps pending{expression}; !pending.empty();) {
    const UOp node = pending.back();
    pending.pop_back();
    if (node.is_const()) {
      steps.push_back({Op::Const, static_cast<int64_t>(node.value().as_int())});
    } else if (node.op() == Op::Var) {
      const auto found = std::ranges::find(variables, node.arg_as<VarArg>().name, &SizeVar::name);
      steps.push_back({Op::Var, found - variables.begin()});
    } else if (node.op() == Op::Cast) {
      pending.push_back(node[0]);
    } else if (has_flag(node.op(), Elementwise) && node.sources().size() == 2) {
      steps.push_back({node.op()});
      pending.insert(pending.end(), {node[0], node[1]});
    } else {
      fail<InternalError>("a launch size cannot use `{}`", node.op());
    }
  }
  std::ranges::reverse(steps);
  return {std::move(steps)};
}

int64_t Formula::at(std::span<const int64_t> values) const {
  if (is_fixed()) return steps[0].operand;
  std::array<Scalar, kMostPending> stack;
  size_t depth = 0;
  const auto require = [](bool holds) {
    if (!holds) fail<InternalError>("a launch size is malformed");
  };
  for (const auto& [op, operand] : steps) {
    if (op == Op::Const || op == Op::Var) {
      require(depth < stack.size() && (op == Op::Const || static_cast<size_t>(operand) < values.size()));
      stack[depth++] = Scalar::from_int(DType::I64, op == Op::Const ? operand : values[operand]);
    } else {
      require(depth >= 2);
      --depth;
      stack[depth - 1] = apply(op, DType::I64, std::span(stack).subspan(depth - 1, 2));
    }
  }
  require(depth == 1);
  return static_cast<int64_t>(stack[0].as_int());
}

std::string Formula::text(std::span<const SizeVar> variables) const {
  struct Part {
    std::string text;
    bool is_infix = false;
    std::string enclosed() const { return is_infix ? "(" + text + ")" : text; }
  };
  std::vector<Part> stack;
  for (const auto& [op, operand] : steps) {
    if (op == Op::Const || op == Op::Var) {
      stack.push_back({op == Op::Const ? fmt::to_string(operand) : variables[operand].name});
      continue;
    }
    const Part right = stack.back();
    stack.pop_back();
    Part& left = stack.back();
    const std::string_view symbol = info(op).symbol;
    left = symbol.empty() ? Part{fmt::format("{}({}, {})", op, left.text, right.text)}
                          : Part{fmt::format("{} {} {}", left.enclosed(), symbol, right.enclosed()), true};
  }
  return stack.back().text;
}

std::string_view format_as(LaunchKind kind) {
  return kind == LaunchKind::Serial ? "serial" : kind == LaunchKind::Threads ? "threads" : "thread groups";
}

LaunchDims LaunchSpec::launch_dims(std::span<const int64_t> values) const {
  if (values.size() != variables.size())
    fail<InternalError>("`{}` takes {} variable(s), not {}", name, variables.size(), values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const auto& [variable, least, greatest] = variables[i];
    if (values[i] < least || values[i] > greatest)
      fail("the size `{}` is {}, but it must be from {} to {}", variable, values[i], least, greatest);
  }
  const auto at = [&](const std::array<Formula, 3>& size) {
    return std::array{size[0].at(values), size[1].at(values), size[2].at(values)};
  };
  return {at(global_size), at(local_size)};
}

}  // namespace tenet
