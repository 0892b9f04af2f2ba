#include "front/onnx/export.h"

#include <onnx/defs/attr_proto_util.h>

#include <array>
#include <set>

#include "front/onnx/proto.h"
#include "ir/core/build.h"
#include "ir/core/calls.h"
#include "ir/core/control.h"
#include "ir/core/traverse.h"
#include "ir/core/typing.h"
#include "ir/eval/evaluator.h"

namespace tenet::onnx {
namespace {

using ::onnx::AttributeProto;
using ::onnx::MakeAttribute;
using ::onnx::NodeProto;

constexpr int64_t kOpset = 18;
constexpr int64_t kIrVersion = 8;

void describe(::onnx::ValueInfoProto& value, const std::string& name, UOp tensor) {
  value.set_name(name);
  *value.mutable_type() = type_message(tensor);
}

/// An i64: at how many places the checks fail. Null if there are no checks.
UOp count_failures(std::span<const DataCheck> checks) {
  UOp total;
  for (const DataCheck& check : checks) {
    const UOp fails = cast(unary(Op::Not, requirement_behind(check.finding).holds), DType::I64);
    const UOp count = fails.graph().make(Op::Reduce, {fails}, ReduceArg{ReduceKind::Sum, all_axes(fails)});
    total = total ? total + count : count;
  }
  return total;
}

class Exporter {
 public:
  Exporter(::onnx::GraphProto& graph, const TensorProgram& program) : graph_(graph) {
    const UOp sink = program.sink;
    const Names& outputs = sink.arg_as<Names>();
    taken_.insert(outputs.begin(), outputs.end());
    for (const DeclaredInput& input : all_inputs(program)) {
      if (input.is_dim()) continue;
      const UOp param = input.param;
      if (!can_export(param)) fail("ONNX has no operator for a `{}` of {}", param.op(), type_of(param));
      const std::string& name = names_[param] = input.name();
      if (!taken_.insert(name).second) fail("an input and an output are both called `{}`", name);
      describe(*graph.add_input(), name, param);
      if (input.default_value) add_initializer(name, *input.default_value);
    }
    const UOp failures = count_failures(program.checks);
    UOps roots(sink.sources().begin(), sink.sources().end());
    if (failures) roots.push_back(failures);
    for (const UOp node : toposort(roots)) {
      if (!can_export(node)) fail("ONNX has no operator for a `{}` of {}", node.op(), type_of(node));
      if (node.op() != Op::Param) names_[node] = exported(node);
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      std::string result = names_.at(sink[i]);
      // ONNX has no assertion, but a runtime refuses an index that is out of range.
      if (failures) result = add("Gather", {add("Unsqueeze", {result, list({0})}), names_.at(failures)});
      add("Identity", {result});
      graph.mutable_node()->rbegin()->set_output(0, outputs[i]);
      describe(*graph.add_output(), outputs[i], sink[i]);
    }
  }

 private:
  std::string fresh_name() {
    std::string name = fmt::format("t{}", taken_.size());
    while (!taken_.insert(name).second) name += "_";
    return name;
  }

  /// Gives the name of the new node's output.
  std::string add(std::string_view type, const Names& inputs,
                  const std::optional<AttributeProto>& attribute = {}) {
    NodeProto& node = *graph_.add_node();
    node.set_op_type(std::string(type));
    for (const std::string& input : inputs) node.add_input(input);
    node.add_output(fresh_name());
    if (attribute) *node.add_attribute() = *attribute;
    return node.output(0);
  }

  std::string constant(const Array& array) { return add_initializer(fresh_name(), array); }

  std::string add_initializer(const std::string& name, const Array& array) {
    *graph_.add_initializer() = tensor_message(name, array);
    return name;
  }

  std::string list(const Ints& values) {
    Array array(DType::I64, {std::ssize(values)});
    for (int64_t i = 0; i < array.size(); ++i) array.set(i, Scalar::from_int(DType::I64, values[i]));
    return constant(array);
  }

  std::string elementwise(UOp node, const Names& inputs) {
    const Op op = node.op();
    std::optional<AttributeProto> attribute;
    if (op == Op::Cast) attribute = MakeAttribute("to", int64_t{data_type_of(node.dtype())});
    if (op == Op::TruncMod) attribute = MakeAttribute("fmod", 1);
    if (op == Op::Shl || op == Op::Shr)
      attribute = MakeAttribute("direction", op == Op::Shl ? "LEFT" : "RIGHT");
    const std::string made = add(elementwise_operator(op, node.sources().back().dtype()), inputs, attribute);
    return op == Op::Ne ? add("Not", {made}) : made;
  }

  std::string sliced(UOp node, const std::string& input) {
    Ints starts;
    Ints ends;
    Ints steps;
    for (size_t axis = 0; axis < node.shape().size(); ++axis) {
      const auto* box = std::get_if<ShrinkArg>(&node.arg());
      const bool reverses = box == nullptr && node.arg_as<Ints>()[axis] != 0;
      starts.push_back(reverses ? -1 : box != nullptr ? box->start[axis] : 0);
      ends.push_back(reverses ? INT64_MIN : starts.back() + node.shape()[axis]);
      steps.push_back(reverses ? -1 : 1);
    }
    return add("Slice", {input, list(starts), list(ends), list(all_axes(node)), list(steps)});
  }

  std::string exported(UOp node) {
    if (node.sources().empty()) return constant(evaluate_tensor(node));
    Names inputs;
    for (const UOp source : node.sources()) inputs.push_back(names_.at(source));
    if (has_flag(node.op(), Elementwise)) return elementwise(node, inputs);
    const auto* reduce = std::get_if<ReduceArg>(&node.arg());
    if (reduce != nullptr ? reduce->axes.empty() : node.shape().empty() && node[0].shape().empty())
      return inputs[0];
    switch (node.op()) {
      case Op::Reshape: return add("Reshape", {inputs[0], list(node.shape())});
      case Op::Expand: return add("Expand", {inputs[0], list(node.shape())});
      case Op::Permute: return add("Transpose", inputs, MakeAttribute("perm", node.arg_as<Ints>()));
      case Op::Pad: {
        auto [widths, after] = node.arg_as<PadArg>();
        widths.insert(widths.end(), after.begin(), after.end());
        return add("Pad", {inputs[0], list(widths)});
      }
      case Op::Gather: return add("GatherElements", inputs, MakeAttribute("axis", node.arg_as<int64_t>()));
      case Op::Reduce: {
        constexpr std::array kOperators = {"ReduceSum", "ReduceProd", "ReduceMax", "ReduceMin"};
        const std::string_view type = kOperators.at(static_cast<size_t>(reduce->kind));
        return add(type, {inputs[0], list(reduce->axes)}, MakeAttribute("keepdims", 0));
      }
      default: return sliced(node, inputs[0]);
    }
  }

  ::onnx::GraphProto& graph_;
  std::unordered_map<UOp, std::string> names_;
  std::set<std::string> taken_;
};

/// ONNX counts a negative position from the end and refuses one past it, where a `gather` gives 0.
UOp with_gathers_guarded(UOp sink) {
  return transform(sink, [](UOp original, std::span<const UOp> sources) {
    const UOp node = original.with_sources(sources);
    if (node.op() != Op::Gather || !can_export(node)) return node;
    const int64_t length = node[0].shape()[node.arg_as<int64_t>()];
    if (node[1].facts().lo >= 0 && node[1].facts().hi < length) return node;
    const UOp zero = constant_like(node, 0);
    if (length == 0) return broadcast_to(zero, node.shape());
    const UOp positions = node[1].dtype() == DType::I64 ? node[1] : cast(node[1], DType::I64);
    const UOp is_inside = within(positions, length);
    return where(is_inside,
                 node.with_sources(UOps{node[0], where(is_inside, positions, constant_like(positions, 0))}),
                 zero);
  });
}

std::string serialized(const TensorProgram& program) {
  ::onnx::ModelProto model;
  model.set_ir_version(kIrVersion);
  model.set_producer_name("tenet");
  model.add_opset_import()->set_version(kOpset);
  model.mutable_graph()->set_name("program");
  const Exporter exporter(*model.mutable_graph(), program);
  return model.SerializeAsString();
}

}  // namespace

std::string_view elementwise_operator(Op op, DType type) {
  const bool is_bool = type == DType::Bool;
  const auto only_if = [](bool allowed, std::string_view name) {
    return allowed ? name : std::string_view();
  };
  switch (op) {
    case Op::Neg: return only_if(!is_unsigned(type), "Neg");
    case Op::Abs: return "Abs";
    case Op::Not: return is_bool ? "Not" : "BitwiseNot";
    case Op::Sqrt: return "Sqrt";
    case Op::Floor: return "Floor";
    case Op::Ceil: return "Ceil";
    case Op::Round: return "Round";
    case Op::Exp: return "Exp";
    case Op::Log: return "Log";
    case Op::Sin: return "Sin";
    case Op::Cos: return "Cos";
    case Op::Tanh: return "Tanh";
    case Op::Erf: return "Erf";
    case Op::Cast: return "Cast";
    case Op::Add: return "Add";
    case Op::Sub: return "Sub";
    case Op::Mul: return "Mul";
    case Op::Div:
    case Op::TruncDiv: return "Div";
    case Op::FloorMod:
    case Op::TruncMod: return "Mod";
    case Op::Pow: return "Pow";
    case Op::Max: return only_if(!is_bool, "Max");
    case Op::Min: return only_if(!is_bool, "Min");
    case Op::And: return is_bool ? "And" : "BitwiseAnd";
    case Op::Or: return is_bool ? "Or" : "BitwiseOr";
    case Op::Xor: return is_bool ? "Xor" : "BitwiseXor";
    case Op::Shl:
    case Op::Shr: return only_if(is_unsigned(type), "BitShift");
    case Op::Lt: return only_if(!is_bool, "Less");
    case Op::Le: return only_if(!is_bool, "LessOrEqual");
    case Op::Eq:
    case Op::Ne: return "Equal";
    case Op::Where: return "Where";
    default: return {};
  }
}

bool can_export(UOp node) {
  const Op op = node.op();
  // In a Reshape, a size of 0 would stand for the input's own.
  if (node.is_symbolic() || is_state(node) || std::holds_alternative<SizeLists>(node.arg()) ||
      (op == Op::Reshape && element_count(node.shape()) == 0))
    return false;
  if (has_flag(op, Elementwise)) return !elementwise_operator(op, node.sources().back().dtype()).empty();
  if (op == Op::Gather) return node[1].dtype() == DType::I32 || node[1].dtype() == DType::I64;
  if (op == Op::Reduce) {
    const ReduceKind kind = node.arg_as<ReduceArg>().kind;
    const bool is_extreme = kind == ReduceKind::Maximum || kind == ReduceKind::Minimum;
    return is_float(node.dtype()) || bit_width(node.dtype()) >= 32 ||
           (is_extreme && bit_width(node.dtype()) == 8);
  }
  return has_flag(op, View) || op == Op::Pad || op == Op::Param || op == Op::Const || op == Op::Data ||
         op == Op::Iota;
}

std::string export_model(UOp sink) { return serialized({sink}); }

std::string export_model(const TensorProgram& program) {
  return serialized(transformed(program, [](UOp sink) {
    const UOp plain = without_annotations(with_calls_inlined(sink));
    if (has_control_flow(plain)) fail("a program that computes a size cannot be written as ONNX");
    return with_gathers_guarded(plain);
  }));
}

}  // namespace tenet::onnx
