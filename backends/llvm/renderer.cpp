#include "backends/llvm/renderer.h"

#include <algorithm>

#include "backends/llvm/elementwise.h"
#include "backends/llvm/tiles.h"
#include "ir/evaluator.h"
#include "passes/codegen/linear.h"
#include "passes/codegen/transposes.h"
#include "passes/kernel.h"
#include "rules/linear_form.h"

namespace tenet {
namespace {

using namespace llvm_ir;

constexpr Type kPointer{"ptr"};
constexpr Type kCounter{"i64"};

int64_t lanes_of(UOp node) { return element_count(node.shape()); }

/// In memory a bool is a byte.
Type stored_type(DType type, int64_t lanes) {
  return {type == DType::Bool ? "i8" : element_type(type), lanes};
}

/// Writes the body of a function of `%scratch`, `%first_task`, `%end_task`, each `%argument<id>` and each
/// `%variable<position>`.
class BodyWriter {
 public:
  explicit BodyWriter(UOp linear)
      : scratch_(scratch_layout(linear)),
        variables_(variables_of(linear)),
        shortened_(shortened_loops(linear)),
        transposes_(find_transposes(linear)) {
    for (const Transpose& transpose : transposes_) {
      for (const UOp access : transpose.accesses) transpose_of_[access] = &transpose;
    }
    // Loop counters and accumulators are variables on the stack, which LLVM then keeps in registers.
    out_.statement("%zero = alloca i64");
    out_.statement("store i64 0, ptr %zero");
    for (const UOp node : linear.sources()) {
      if (node.op() == Op::Range) counters_[node] = out_.emit(kPointer, "alloca i64");
      if (node.op() == Op::Buffer) values_[node] = buffer_pointer(node);
    }
    const Loop tasks = open_loop(out_.emit(kPointer, "alloca i64"), {kCounter, "%first_task"});
    task_ = tasks.counter;
    for (const UOp node : linear.sources()) write(node);
    close_loop(tasks, {kCounter, "%end_task"});
    out_.statement("ret void");
  }

  const std::string& text() const { return out_.text(); }

 private:
  /// Runs at least once.
  struct Loop {
    Value variable;
    Value counter;
    std::string label;
  };

  Value buffer_pointer(UOp buffer) {
    const auto& arg = buffer.arg_as<BufferArg>();
    if (arg.space == Space::Argument) return {kPointer, fmt::format("%argument{}", arg.id)};
    if (arg.space == Space::Register)
      return out_.emit(kPointer, "alloca {}", stored_type(arg.dtype, lanes_of(buffer)));
    return out_.emit(kPointer, "getelementptr i8, ptr %scratch, i64 {}", scratch_.offsets.at(buffer));
  }

  void write(UOp node) {
    if (const auto found = transpose_of_.find(node); found != transpose_of_.end()) {
      if (found->second->place == node) write_transpose(*found->second);
      return;
    }
    switch (node.op()) {
      case Op::Buffer:
      case Op::Address:
      case Op::After:
      case Op::Group: break;
      case Op::Range: open_range(node); break;
      case Op::End: close_range(node[1]); break;
      case Op::If:
        if (!ends_loop(node)) open_branch(values_.at(node[0]));
        break;
      case Op::EndIf:
        if (!ends_loop(node[0])) close_branch();
        break;
      case Op::Store: write_store(node); break;
      case Op::Prefetch:
        // For reading, into the second-level cache.
        out_.statement("call void @llvm.prefetch({}, i32 0, i32 2, i32 1)", pointer_for(node, 1));
        break;
      default: values_[node] = compute(node);
    }
  }

  bool ends_loop(UOp branch) const {
    const auto found = branch[0].op() == Op::Lt ? shortened_.find(branch[0][0]) : shortened_.end();
    return found != shortened_.end() && found->second == branch;
  }

  Value trips(UOp range) {
    const auto found = shortened_.find(range);
    return found == shortened_.end() ? integer(kCounter, range.extent())
                                     : index_as(found->second[0][1], DType::I64);
  }

  void open_range(UOp range) {
    if (range.extent() == 0) fail<InternalError>("an empty loop reached the LLVM renderer");
    if (shortened_.contains(range)) open_branch(out_.compare("icmp sgt", trips(range), 0));
    values_[range] = loops_.emplace_back(open_loop(counters_.at(range), integer(kCounter, 0))).counter;
  }

  void close_range(UOp range) {
    close_loop(loops_.back(), trips(range));
    loops_.pop_back();
    if (shortened_.contains(range)) close_branch();
  }

  Value compute(UOp node) {
    const DType index = index_type(node);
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
    return write_elementwise(out_, node.op(), type, operands);
  }

  /// A value for an instruction that computes with indices as `index`.
  Operand operand(UOp node, DType index, int64_t lanes) {
    if (node.dtype() != DType::Index) return {widened(node, lanes), node.facts()};
    Facts facts = node.facts();
    facts.dtype = index;
    return {out_.broadcast(index_as(node, index), lanes), facts};
  }

  Value index_as(UOp node, DType type) {
    const Value& held = values_.at(node);
    const std::string_view wanted = element_type(type);
    if (held.type.element == wanted) return held;
    if (node.is_const()) return integer({wanted}, node.value().as_int());
    return out_.convert(type == DType::I32 ? "trunc" : "sext", held, wanted);
  }

  Value variable(const VarArg& var) {
    if (var.name == kCoreId) return task_;
    const auto position = std::ranges::find(variables_, var.name, &SizeVar::name) - variables_.begin();
    const Value value{kCounter, fmt::format("%variable{}", position)};
    return bit_width(var.dtype) == 64 ? value : out_.convert("trunc", value, element_type(var.dtype));
  }

  Value widened(UOp node, int64_t lanes) { return out_.broadcast(values_.at(node), lanes); }

  /// A tree over halves. A vector loop in a fold is legal only where the order does not matter.
  Value combine_lanes(Op op, DType type, const Value& x) {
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

  /// One pointer for a run or a single element, else one for each lane.
  Value pointer_for(UOp access, int64_t lanes) {
    const UOp address = access[0];
    const Value offset = widened(address[1], address.arg_as<int64_t>() == lanes ? 1 : lanes);
    return out_.emit(offset.type.with("ptr"), "getelementptr {}, {}, {}", stored_type(address.dtype(), 1),
                     values_.at(storage_of(address[0])), offset);
  }

  Value write_load(UOp load) {
    const Type type = stored_type(load.dtype(), lanes_of(load));
    const int alignment = byte_size(load.dtype());
    const bool gated = !load[1].facts().is_true();
    Value pointer = pointer_for(load, type.lanes);
    Value loaded;
    if (pointer.type.lanes > 1 || (gated && type.lanes > 1)) {
      const bool gathers = pointer.type.lanes > 1;
      const Value gate = widened(load[1], type.lanes);
      loaded = out_.emit(type, "call {0} @llvm.masked.{1}({2} align {3} {4}, {5}, {0} zeroinitializer)", type,
                         gathers ? "gather" : "load", pointer.type, alignment, pointer.name,
                         gathers ? gate : hidden(gate));
    } else {
      if (gated) pointer = out_.select(values_.at(load[1]), pointer, {kPointer, "%zero"});
      loaded = out_.emit(type, "load {}, {}, align {}", type, pointer, alignment);
    }
    return from_memory(load, loaded);
  }

  Value from_memory(UOp load, const Value& loaded) {
    return load.dtype() == DType::Bool ? out_.compare("icmp ne", loaded, 0) : loaded;
  }

  Value to_memory(UOp store, int64_t lanes) {
    const Value value = widened(store[1], lanes);
    return store[1].dtype() == DType::Bool ? out_.convert("zext", value, "i8") : value;
  }

  void write_transpose(const Transpose& transpose) {
    const auto& [accesses, stride, place] = transpose;
    const UOp address = place[0];
    const Type vector = stored_type(address.dtype(), lanes_of(address));
    const Value corner = out_.emit(kPointer, "getelementptr {}, {}, {}", vector.element,
                                   values_.at(storage_of(address[0])), first_lane(accesses[0][0][1]));
    const MemoryTile tile{corner, stride, vector, byte_size(address.dtype())};
    std::vector<Value> columns;
    if (place.op() == Op::Store) {
      for (const UOp store : accesses) columns.push_back(to_memory(store, vector.lanes));
      return store_columns(out_, tile, std::move(columns));
    }
    columns = load_columns(out_, tile, std::ssize(accesses));
    for (size_t k = 0; k < accesses.size(); ++k) values_[accesses[k]] = from_memory(accesses[k], columns[k]);
  }

  /// Of an offset of a Transpose. It is made from scalars, which LLVM follows through a loop.
  Value first_lane(UOp offset) {
    const LinearForm form = *linear_form(offset);
    Value sum = integer(kCounter, form.constant);
    for (const auto& [atom, coefficient] : form.summands) {
      if (atom.shape().empty())
        sum = out_.binary("add", out_.binary("mul", index_as(atom, DType::I64), coefficient), sum);
    }
    return sum;
  }

  /// The same mask, which LLVM can no longer see to be a constant or another's. On AVX-512, version 22 turns
  /// a truncating store whose mask has one lane into a store of the wide value. It also folds a load into an
  /// op with the same mask, and may then take it out again with no mask.
  Value hidden(const Value& mask) {
    const Value has_tasks = out_.compare("icmp ne", {kCounter, "%first_task"}, {kCounter, "%end_task"});
    return out_.binary("and", mask, out_.broadcast(has_tasks, mask.type.lanes));
  }

  void write_store(UOp store) {
    const int64_t lanes = std::max({lanes_of(store[0]), lanes_of(store[1]), lanes_of(store[2])});
    const int alignment = byte_size(store[1].dtype());
    const bool gated = !store[2].facts().is_true();
    const Value pointer = pointer_for(store, lanes);
    const Value value = to_memory(store, lanes);
    if (pointer.type.lanes > 1 || (gated && lanes > 1)) {
      const Value gate = widened(store[2], lanes);
      const bool is_float_value = !value.type.element.starts_with('i');
      out_.statement("call void @llvm.masked.{}({}, {} align {} {}, {})",
                     pointer.type.lanes > 1 ? "scatter" : "store", value, pointer.type, alignment,
                     pointer.name, is_float_value ? gate : hidden(gate));
      return;
    }
    if (gated) open_branch(values_.at(store[2]));
    out_.statement("store {}, {}, align {}", value, pointer, alignment);
    if (gated) close_branch();
  }

  Loop open_loop(const Value& variable, const Value& first) {
    const std::string label = out_.fresh_name("loop");
    out_.statement("store {}, {}", first, variable);
    out_.statement("br label %{}", label);
    out_.begin_block(label);
    return {variable, out_.emit(kCounter, "load i64, {}", variable), label};
  }

  void close_loop(const Loop& loop, const Value& end) {
    const Value next = out_.binary("add nuw nsw", loop.counter, 1);
    out_.statement("store {}, {}", next, loop.variable);
    out_.statement("br {0}, label %{1}, label %{1}.done", out_.compare("icmp ne", next, end), loop.label);
    out_.begin_block(loop.label + ".done");
  }

  void open_branch(const Value& condition) {
    const std::string& label = branches_.emplace_back(out_.fresh_name("branch"));
    out_.statement("br {0}, label %{1}, label %{1}.done", condition, label);
    out_.begin_block(label);
  }

  void close_branch() {
    out_.statement("br label %{}.done", branches_.back());
    out_.begin_block(branches_.back() + ".done");
    branches_.pop_back();
  }

  ScratchLayout scratch_;
  std::vector<SizeVar> variables_;
  NodeMap shortened_;
  std::vector<Transpose> transposes_;
  std::unordered_map<UOp, const Transpose*> transpose_of_;
  Builder out_;
  Value task_;
  std::unordered_map<UOp, Value> values_;
  std::unordered_map<UOp, Value> counters_;
  std::vector<Loop> loops_;
  std::vector<std::string> branches_;
};

}  // namespace

// Only a parameter can be `noalias`, so the entry point unpacks the buffers and calls a second function.
std::string LlvmRenderer::render(UOp linear, std::string_view name) const {
  std::string parameters = "ptr noalias align 64 %scratch, i64 %first_task, i64 %end_task";
  Builder entry;
  for (const UOp node : linear.sources()) {
    if (!in_space(node, Space::Argument)) continue;
    const int64_t id = node.arg_as<BufferArg>().id;
    entry.statement("%argument{} = load ptr, {}", id,
                    entry.emit(kPointer, "getelementptr ptr, ptr %arguments, i64 {}", id));
    parameters += fmt::format(", ptr noalias align 64 %argument{}", id);
  }
  for (size_t i = 0, count = variables_of(linear).size(); i < count; ++i) {
    entry.statement("%variable{} = load i64, {}", i,
                    entry.emit(kPointer, "getelementptr i64, ptr %variables, i64 {}", i));
    parameters += fmt::format(", i64 %variable{}", i);
  }
  return fmt::format(
      "define internal void @{0}.body({1}) nounwind {{\n{2}}}\n\n"
      "define void @{0}(ptr %arguments, ptr %variables, ptr %scratch, i64 %first_task, i64 %end_task) "
      "nounwind {{\n"
      "{3}  call void @{0}.body({1})\n  ret void\n}}\n",
      name, parameters, BodyWriter(linear).text(), entry.text());
}

}  // namespace tenet
