#include "backends/llvm/body_writer.h"

#include <algorithm>

#include "ir/eval/evaluator.h"

namespace tenet::llvm_ir {

Type stored_type(DType type, int64_t lanes) {
  return {type == DType::Bool ? "i8" : element_type(type), lanes};
}

BodyWriter::BodyWriter(UOp linear)
    : linear_(linear),
      index_type_(index_types_of(linear)),
      variables_(variables_of(linear)),
      shortened_(shortened_loops(linear)) {}

void BodyWriter::declare_variables() {
  for (const UOp node : linear_.sources()) {
    if (node.op() == Op::Range)
      counters_[node] = out_.emit(kPointer, "alloca {}", element_type(counter_type(node)));
    if (node.op() == Op::Buffer) values_[node] = buffer_pointer(node);
  }
}

void BodyWriter::write_task(const Value& task) {
  task_ = task;
  for (const UOp node : instructions_to_render(linear_)) write(node);
}

DType BodyWriter::counter_type(UOp range) const {
  return index_type_ == narrow_index_type && range.extent() <= INT32_MAX ? DType::I32 : DType::I64;
}

void BodyWriter::write(UOp node) {
  if (write_special(node)) return;
  switch (node.op()) {
    case Op::Buffer: break;
    case Op::Range: open_range(node); break;
    case Op::End: close_range(node[1]); break;
    case Op::If: open_branch(values_.at(node[0])); break;
    case Op::EndIf: close_branch(); break;
    case Op::Store: write_store(node); break;
    default: values_[node] = compute(node);
  }
}

Value BodyWriter::trips(UOp range) {
  const auto found = shortened_.find(range);
  const DType type = counter_type(range);
  return found == shortened_.end() ? integer({element_type(type)}, range.extent())
                                   : index_as(found->second[0][1], type);
}

void BodyWriter::open_range(UOp range) {
  if (range.extent() == 0) fail<InternalError>("an empty loop reached the LLVM renderer");
  if (shortened_.contains(range)) open_branch(out_.compare("icmp sgt", trips(range), 0));
  values_[range] =
      loops_.emplace_back(open_loop(counters_.at(range), integer({element_type(counter_type(range))}, 0)))
          .counter;
}

void BodyWriter::close_range(UOp range) {
  close_loop(loops_.back(), trips(range));
  loops_.pop_back();
  if (shortened_.contains(range)) close_branch();
}

Value BodyWriter::compute(UOp node) {
  const DType index = index_type_(node);
  const DType type = node.dtype() == DType::Index ? index : node.dtype();
  switch (node.op()) {
    case Op::Const: return constant(node.value());
    case Op::Var: return variable(node.arg_as<VarArg>());
    case Op::Iota: return Builder::sequence({element_type(type), lanes_of(node)}, 0);
    case Op::Reshape:
    case Op::Expand: return operand(node[0], index, lanes_of(node)).value;
    case Op::Reduce:
      return combine_lanes(combiner(node.arg_as<ReduceArg>().kind), type,
                           operand(node[0], index, lanes_of(node[0])).value);
    case Op::Load: return write_load(node);
    default: break;
  }
  std::vector<Operand> operands;
  for (const UOp source : node.sources()) operands.push_back(operand(source, index, lanes_of(node)));
  // A GPU's compiler folds constants into addresses only if it may take it that nothing wraps.
  const Op op = node.op();
  if (node.dtype() == DType::Index && index_type_ == narrow_index_type &&
      (op == Op::Add || op == Op::Sub || op == Op::Mul))
    return out_.binary(fmt::format("{} nsw", op), operands[0].value, operands[1].value);
  return write_elementwise(out_, op, type, operands);
}

Operand BodyWriter::operand(UOp node, DType index, int64_t lanes) {
  if (node.dtype() != DType::Index) return {widened(node, lanes), node.facts()};
  Facts facts = node.facts();
  facts.dtype = index;
  return {out_.broadcast(index_as(node, index), lanes), facts};
}

Value BodyWriter::index_as(UOp node, DType type) {
  const Value& held = values_.at(node);
  const std::string_view wanted = element_type(type);
  if (held.type.element == wanted) return held;
  if (node.is_const()) return integer({wanted}, node.value().as_int());
  return out_.convert(type == DType::I32 ? "trunc" : "sext", held, wanted);
}

Value BodyWriter::variable(const VarArg& var) {
  if (var.name == kCoreId) return task_;
  const auto position = std::ranges::find(variables_, var.name, &SizeVar::name) - variables_.begin();
  const Value value{kCounter, fmt::format("%variable{}", position)};
  return bit_width(var.dtype) == 64 ? value : out_.convert("trunc", value, element_type(var.dtype));
}

// A tree over halves. A vector loop in a fold is legal only where the order does not matter.
Value BodyWriter::combine_lanes(Op op, DType type, const Value& x) {
  const int64_t half = x.type.lanes / 2;
  if (half == 0) return x;
  const auto combine = [&](const Value& a, const Value& b) {
    const Facts any = Facts::of_type(type);
    return write_elementwise(out_, op, type, std::vector<Operand>{{a, any}, {b, any}});
  };
  const Value low = out_.slice(x, 0, half);
  const Value paired = combine_lanes(op, type, combine(low, out_.slice(x, half, half)));
  return x.type.lanes % 2 == 0 ? paired : combine(paired, out_.slice(x, 2 * half, 1));
}

Value BodyWriter::from_memory(UOp load, const Value& loaded) {
  return load.dtype() == DType::Bool ? out_.compare("icmp ne", loaded, 0) : loaded;
}

Value BodyWriter::to_memory(UOp store, int64_t lanes) {
  const Value value = widened(store[1], lanes);
  return store[1].dtype() == DType::Bool ? out_.convert("zext", value, "i8") : value;
}

BodyWriter::Loop BodyWriter::open_loop(const Value& variable, const Value& first) {
  const std::string label = out_.fresh_name("loop");
  out_.statement("store {}, {}", first, variable);
  out_.statement("br label %{}", label);
  out_.begin_block(label);
  return {variable, out_.emit(first.type, "load {}, {}", first.type, variable), label};
}

void BodyWriter::close_loop(const Loop& loop, const Value& end) {
  const Value next = out_.binary("add nuw nsw", loop.counter, 1);
  out_.statement("store {}, {}", next, loop.variable);
  out_.statement("br {0}, label %{1}, label %{1}.done", out_.compare("icmp ne", next, end), loop.label);
  out_.begin_block(loop.label + ".done");
}

std::string BodyWriter::open_branch(const Value& condition) {
  const std::string& label = branches_.emplace_back(out_.fresh_name("branch"));
  out_.statement("br {0}, label %{1}, label %{1}.done", condition, label);
  out_.begin_block(label);
  return label;
}

void BodyWriter::close_branch() {
  out_.statement("br label %{}.done", branches_.back());
  out_.begin_block(branches_.back() + ".done");
  branches_.pop_back();
}

}  // namespace tenet::llvm_ir
