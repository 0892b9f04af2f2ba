#include "backends/cuda/kernels.h"
#include "backends/cuda/renderers.h"
#include "backends/llvm/body_writer.h"
#include "passes/codegen/access_widths.h"
#include "passes/kernel.h"

namespace tenet {
namespace {

using namespace llvm_ir;
using namespace cuda;

constexpr Type kWord{"i32"};
constexpr Type kGlobalPointer{"ptr addrspace(1)"};
constexpr Type kSharedPointer{"ptr addrspace(3)"};

class GpuBodyWriter final : public BodyWriter {
 public:
  GpuBodyWriter(UOp linear, std::string_view shared_name)
      : BodyWriter(linear), shared_(shared_layout(linear)), shared_name_(shared_name) {
    declare_variables();
    const Value group = out_.convert("zext", special_register("ctaid.x"), "i64");
    write_task(out_.binary("add", {kCounter, "%first_task"}, group));
    out_.statement("ret void");
  }

 private:
  Value special_register(std::string_view name) {
    return out_.intrinsic(kWord, fmt::format("nvvm.read.ptx.sreg.{}", name), {});
  }

  // LLVM works out the space of each access again, from these.
  Value buffer_pointer(UOp buffer) override {
    const auto& arg = buffer.arg_as<BufferArg>();
    if (arg.space == Space::Argument)
      return out_.emit(kPointer, "addrspacecast ptr addrspace(1) %argument{} to ptr", arg.id);
    if (arg.space != Space::Shared)
      return out_.emit(kPointer, "alloca [{} x {}]", lanes_of(buffer), stored_type(arg.dtype, 1));
    const Value start = out_.emit(kPointer, "addrspacecast ptr addrspace(3) @{} to ptr", shared_name_);
    return out_.emit(kPointer, "getelementptr i8, {}, i64 {}", start, shared_.offsets.at(buffer));
  }

  bool write_special(UOp node) override {
    switch (node.op()) {
      case Op::Barrier:
        out_.statement("call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)");
        return true;
      case Op::Thread:
        values_[node] = out_.emit(kWord, "call range(i32 0, {}) i32 @llvm.nvvm.read.ptx.sreg.tid.{}()",
                                  node.extent(), node.role() == Role::Lane ? 'x' : 'y');
        return true;
      case Op::Shuffle: values_[node] = shuffle(values_.at(node[0]), node.arg_as<int64_t>()); return true;
      case Op::Mma: values_[node] = multiply(node); return true;
      case Op::Fragment: values_[node] = load_fragment(node); return true;
      case Op::AsyncStore: start_copies(node); return true;
      case Op::Commit: out_.statement("call void @llvm.nvvm.cp.async.commit.group()"); return true;
      case Op::Wait:
        out_.statement("call void @llvm.nvvm.cp.async.wait.group(i32 {})", node.arg_as<Ints>()[1]);
        return true;
      default: return false;
    }
  }

  Value lane_of(const Value& x, int64_t lane) { return x.type.lanes == 1 ? x : out_.slice(x, lane, 1); }

  Value vector_of(const std::vector<Value>& lanes) {
    if (lanes.size() == 1) return lanes[0];
    Value all{{lanes[0].type.element, std::ssize(lanes)}, "poison"};
    for (size_t i = 0; i < lanes.size(); ++i)
      all = out_.emit(all.type, "insertelement {}, {}, i64 {}", all, lanes[i], i);
    return all;
  }

  Value reinterpreted(const Value& x, Type type) { return out_.emit(type, "bitcast {} to {}", x, type); }

  /// A word at a time.
  Value shuffle(const Value& x, int64_t distance) {
    const std::string_view element = x.type.element;
    const bool is_narrow = element == "i1" || element == "i8" || element == "i16";
    const Type all_words{"i32", x.type.lanes * (element == "i64" || element == "double" ? 2 : 1)};
    const Value words = is_narrow ? out_.convert("zext", x, "i32") : reinterpreted(x, all_words);
    std::vector<Value> exchanged;
    exchanged.reserve(all_words.lanes);
    for (int64_t i = 0; i < all_words.lanes; ++i) {
      exchanged.push_back(out_.intrinsic(
          kWord, "nvvm.shfl.sync.bfly.i32",
          {integer(kWord, -1), lane_of(words, i), integer(kWord, distance), integer(kWord, kWarpLanes - 1)}));
    }
    return is_narrow ? out_.convert("trunc", vector_of(exchanged), element)
                     : reinterpreted(vector_of(exchanged), x.type);
  }

  Value multiply(UOp mma) {
    const bool is_f16 = mma[0].dtype() == DType::F16;
    const auto pair = [&](size_t factor, int64_t first) {
      return reinterpreted(out_.slice(values_.at(mma[factor]), first, 2), is_f16 ? Type{"half", 2} : kWord);
    };
    const auto sum = [&](int64_t lane) { return lane_of(values_.at(mma[2]), lane); };
    const Value sums =
        out_.intrinsic({"{ float, float, float, float }"},
                       is_f16 ? "nvvm.mma.m16n8k16.row.col.f32.f32" : "nvvm.mma.m16n8k16.row.col.bf16",
                       {pair(0, 0), pair(0, 2), pair(0, 4), pair(0, 6), pair(1, 0), pair(1, 2), sum(0),
                        sum(1), sum(2), sum(3)});
    std::vector<Value> lanes(4);
    for (size_t i = 0; i < lanes.size(); ++i) lanes[i] = out_.emit({"float"}, "extractvalue {}, {}", sums, i);
    return vector_of(lanes);
  }

  Value load_fragment(UOp fragment) {
    const int64_t matrices = fragment.arg_as<Ints>()[0];
    const std::string name = fmt::format("nvvm.ldmatrix.sync.aligned.m8n8.x{}{}.b16", matrices,
                                         fragment.arg_as<Ints>()[1] != 0 ? ".trans" : "");
    const Value all = out_.intrinsic({matrices == 4 ? "{ i32, i32, i32, i32 }" : "{ i32, i32 }"}, name,
                                     {in_space_of(kSharedPointer, pointer_to(fragment[0][0], 0))});
    std::vector<Value> words(matrices);
    for (size_t i = 0; i < words.size(); ++i) words[i] = out_.emit(kWord, "extractvalue {}, {}", all, i);
    return reinterpreted(vector_of(words), {"i16", 2 * matrices});
  }

  /// A copy that reads no bytes stores zeros. Only the widest can bypass the L1 cache.
  void start_copies(UOp store) {
    const UOp load = store[1];
    const int64_t width = copy_width(store);
    const int64_t bytes = width * byte_size(load.dtype());
    const bool gated = !store[2].facts().is_true();
    for (int64_t first = 0; first < lanes_of(store); first += width) {
      if (gated) open_branch(lane_of(values_.at(store[2]), first));
      out_.statement(
          "call void @llvm.nvvm.cp.async.{}.shared.global.{}.s({}, {}, {})", bytes == 16 ? "cg" : "ca", bytes,
          in_space_of(kSharedPointer, pointer_to(store[0], first)),
          in_space_of(kGlobalPointer, pointer_to(load[0], first)),
          out_.select(lane_of(values_.at(load[1]), first), integer(kWord, bytes), integer(kWord, 0)));
      if (gated) close_branch();
    }
  }

  Value in_space_of(Type type, const Value& pointer) {
    return out_.emit(type, "addrspacecast {} to {}", pointer, type);
  }

  Value pointer_to(UOp address, int64_t lane) {
    const Type element = stored_type(address.dtype(), 1);
    const auto [offset, own, step] = lane_address(address, lane);
    const Value first = out_.emit(kPointer, "getelementptr {}, {}, {}", element,
                                  values_.at(storage_of(address[0])), lane_of(values_.at(offset), own));
    return step == 0 ? first : out_.emit(kPointer, "getelementptr {}, {}, i64 {}", element, first, step);
  }

  Value write_load(UOp load) override {
    const int64_t width = access_width(load);
    const Type type = stored_type(load.dtype(), width);
    std::vector<Value> lanes;
    for (int64_t first = 0; first < lanes_of(load); first += width) {
      const auto read = [&] {
        return out_.emit(type, "load {}, {}, align {}", type, pointer_to(load[0], first),
                         access_alignment(load, first));
      };
      const Value part =
          load[1].facts().is_true() ? read() : zero_unless(lane_of(values_.at(load[1]), first), read);
      for (int64_t i = 0; i < width; ++i) lanes.push_back(lane_of(part, i));
    }
    return from_memory(load, vector_of(lanes));
  }

  Value zero_unless(const Value& condition, const auto& compute) {
    const std::string before = out_.fresh_name("gate");
    out_.statement("br label %{}", before);
    out_.begin_block(before);
    const std::string inside = open_branch(condition);
    const Value value = compute();
    close_branch();
    return out_.emit(value.type, "phi {} [{}, %{}], [zeroinitializer, %{}]", value.type, value.name, inside,
                     before);
  }

  void write_store(UOp store) override {
    const int64_t width = access_width(store);
    const Value value = to_memory(store, lanes_of(store));
    const bool gated = !store[2].facts().is_true();
    for (int64_t first = 0; first < value.type.lanes; first += width) {
      if (gated) open_branch(lane_of(values_.at(store[2]), first));
      const Value part = width == value.type.lanes ? value : out_.slice(value, first, width);
      out_.statement("store {}, {}, align {}", part, pointer_to(store[0], first),
                     access_alignment(store, first));
      if (gated) close_branch();
    }
  }

  ScratchLayout shared_;
  std::string_view shared_name_;
};

}  // namespace

std::string PtxRenderer::render(UOp linear, std::string_view name) const {
  std::string parameters = "i64 %first_task";
  for (size_t i = 0, count = variables_of(linear).size(); i < count; ++i)
    parameters += fmt::format(", i64 %variable{}", i);
  for (size_t i = 0, count = arguments_of(linear).size(); i < count; ++i)
    parameters +=
        fmt::format(", ptr addrspace(1) noalias {}align 16 %argument{}", i == 0 ? "" : "readonly ", i);
  const std::string shared = fmt::format("{}_shared", name);
  return fmt::format(
      "@{} = external addrspace(3) global [0 x i8], align 16\n\n"
      "define ptx_kernel void @{}({}) nounwind \"nvvm.maxntid\"=\"{}\" \"nvvm.minctasm\"=\"1\" {{\n{}}}\n",
      shared, name, parameters, group_shape(linear).threads(), GpuBodyWriter(linear, shared).text());
}

}  // namespace tenet
