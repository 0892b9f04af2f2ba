#include "backends/llvm/renderer.h"

#include "backends/llvm/body_writer.h"
#include "backends/llvm/tiles.h"
#include "passes/codegen/transposes.h"
#include "passes/kernel.h"
#include "rules/engine/linear_form.h"

namespace tenet {
namespace {

using namespace llvm_ir;

/// Writes the body of a CpuKernel.
class CpuBodyWriter final : public BodyWriter {
 public:
  explicit CpuBodyWriter(UOp linear)
      : BodyWriter(linear), scratch_(scratch_layout(linear)), transposes_(find_transposes(linear)) {
    for (const Transpose& transpose : transposes_) {
      for (const UOp access : transpose.accesses) transpose_of_[access] = &transpose;
    }
    out_.statement("%zero = alloca i64");
    out_.statement("store i64 0, ptr %zero");
    for (size_t i = 0, count = variables_of(linear).size(); i < count; ++i) {
      out_.statement("%variable{} = load i64, {}", i,
                     out_.emit(kPointer, "getelementptr i64, ptr %variables, i64 {}", i));
    }
    declare_variables();
    const Value first_task{kCounter, "%first_task"};
    if (core_id_of(linear)) {
      const Loop tasks = open_loop(out_.emit(kPointer, "alloca i64"), first_task);
      write_task(tasks.counter);
      close_loop(tasks, {kCounter, "%end_task"});
    } else {
      // There is one task. LLVM would hoist what it could out of a loop, and then spill it.
      write_task(first_task);
    }
    out_.statement("ret void");
  }

 private:
  Value buffer_pointer(UOp buffer) override {
    const auto& arg = buffer.arg_as<BufferArg>();
    if (arg.space == Space::Argument) {
      const std::string name = fmt::format("%argument{}", arg.id);
      out_.statement("{} = load ptr, {}", name,
                     out_.emit(kPointer, "getelementptr ptr, ptr %arguments, i64 {}", arg.id));
      return {kPointer, name};
    }
    if (arg.space == Space::Register)
      return out_.emit(kPointer, "alloca {}", stored_type(arg.dtype, lanes_of(buffer)));
    return out_.emit(kPointer, "getelementptr i8, ptr %scratch, i64 {}", scratch_.offsets.at(buffer));
  }

  bool write_special(UOp node) override {
    if (const auto found = transpose_of_.find(node); found != transpose_of_.end()) {
      if (found->second->place == node) write_transpose(*found->second);
      return true;
    }
    if (node.op() != Op::Prefetch) return false;
    // For reading, into the second-level cache.
    out_.statement("call void @llvm.prefetch({}, i32 0, i32 2, i32 1)", pointer_for(node, 1));
    return true;
  }

  /// One pointer for a run or a single element, else one for each lane.
  Value pointer_for(UOp access, int64_t lanes) {
    const UOp address = access[0];
    const Value offset = widened(address[1], address.arg_as<int64_t>() == lanes ? 1 : lanes);
    return out_.emit(offset.type.with("ptr"), "getelementptr {}, {}, {}", stored_type(address.dtype(), 1),
                     values_.at(storage_of(address[0])), offset);
  }

  Value write_load(UOp load) override {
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
  /// op with the same mask, and may then take it out again with no mask. On AVX2, it can drop the mask of a
  /// register whose lanes it knows all to be off, so those are hidden too.
  Value hidden(const Value& mask) {
    const Value never = out_.compare("icmp eq", {kCounter, "%first_task"}, {kCounter, "%end_task"});
    return out_.binary("xor", mask, out_.broadcast(never, mask.type.lanes));
  }

  /// The parts of a gate that are the same in every lane, and the others. Either is empty if it always holds.
  std::pair<std::optional<Value>, std::optional<Value>> split_gate(UOp gate, int64_t lanes) {
    std::optional<Value> uniform;
    std::optional<Value> mask;
    for (UOps pending = {gate}; !pending.empty();) {
      const UOp part = pending.back();
      pending.pop_back();
      const bool is_uniform = lanes == 1 || part.shape().empty();
      if (!is_uniform && part.op() == Op::And) {
        pending.insert(pending.end(), {part[0], part[1]});
      } else if (!part.facts().is_true()) {
        std::optional<Value>& all = is_uniform ? uniform : mask;
        const Value own = is_uniform ? values_.at(part) : widened(part, lanes);
        all = all ? out_.binary("and", *all, own) : own;
      }
    }
    return {uniform, mask};
  }

  // A branch costs far less than a mask, above all on AMD's AVX2 chips.
  void write_store(UOp store) override {
    const int64_t lanes = lanes_of(store);
    const int alignment = byte_size(store[1].dtype());
    const Value pointer = pointer_for(store, lanes);
    const Value value = to_memory(store, lanes);
    const auto [uniform, mask] = split_gate(store[2], lanes);
    if (uniform) open_branch(*uniform);
    if (pointer.type.lanes > 1 || mask) {
      const Value gate = mask ? *mask : integer({"i1", lanes}, 1);
      const bool is_float_value = !value.type.element.starts_with('i');
      out_.statement("call void @llvm.masked.{}({}, {} align {} {}, {})",
                     pointer.type.lanes > 1 ? "scatter" : "store", value, pointer.type, alignment,
                     pointer.name, is_float_value ? gate : hidden(gate));
    } else {
      out_.statement("store {}, {}, align {}", value, pointer, alignment);
    }
    if (uniform) close_branch();
  }

  ScratchLayout scratch_;
  std::vector<Transpose> transposes_;
  std::unordered_map<UOp, const Transpose*> transpose_of_;
};

}  // namespace

// The buffers are not marked `noalias`, which would take a second function and so a seventh more time to
// compile. A linear program already loads each value once, outside the loops that it does not depend on.
std::string LlvmRenderer::render(UOp linear, std::string_view name) const {
  return fmt::format(
      "define void @{}(ptr %arguments, ptr %variables, ptr noalias align 64 %scratch, i64 %first_task, "
      "i64 %end_task) nounwind {{\n{}}}\n",
      name, CpuBodyWriter(linear).text());
}

}  // namespace tenet
