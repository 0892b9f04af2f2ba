// A thread has no vector arithmetic, so each lane of a vector is a variable of its own.

#include <fmt/ranges.h>

#include <algorithm>

#include "backends/c/elementwise.h"
#include "backends/c/text.h"
#include "backends/cuda/dialect.h"
#include "backends/cuda/kernels.h"
#include "backends/cuda/renderers.h"
#include "backends/driver/instructions.h"
#include "ir/eval/evaluator.h"
#include "passes/codegen/access_widths.h"
#include "passes/codegen/linear.h"
#include "passes/kernel.h"

namespace tenet {
namespace {

using namespace c;
using namespace cuda;

/// NVRTC unrolls each short loop whatever the size of the kernel, and can then take minutes.
constexpr int64_t kMostUnrollableLoops = 32;

class CudaBodyWriter : public BlockText {
 public:
  CudaBodyWriter(UOp linear, Helpers& helpers)
      : helpers_(helpers),
        index_type_(index_types_of(linear)),
        variables_(variables_of(linear)),
        shortened_(shortened_loops(linear)),
        shared_(shared_layout(linear)),
        keeps_loops_(std::ranges::count(linear.sources(), Op::Range, &UOp::op) > kMostUnrollableLoops) {
    for (const UOp node : instructions_to_render(linear)) write(node);
  }

 private:
  std::string fresh_name(std::string_view prefix) { return fmt::format("{}{}", prefix, names_++); }

  std::string define(DType type, const std::string& value) {
    std::string name = fresh_name("v");
    line(fmt::format("const {} {} = {};", type_name(type), name, value));
    return name;
  }

  const std::string& at(UOp node, int64_t lane = 0) const {
    const Names& lanes = values_.at(node);
    return lanes[lanes.size() == 1 ? 0 : lane];
  }

  void write(UOp node) {
    switch (node.op()) {
      case Op::Range: return open_loop(node);
      case Op::If: return open(fmt::format("if ({})", at(node[0])));
      case Op::End:
      case Op::EndIf: return close();
      case Op::Barrier: return line("__syncthreads();");
      case Op::Commit: return line(R"(asm volatile("cp.async.commit_group;" ::: "memory");)");
      case Op::Wait:
        return line(
            fmt::format(R"(asm volatile("cp.async.wait_group {};" ::: "memory");)", node.arg_as<Ints>()[1]));
      case Op::Store: return write_store(node);
      case Op::AsyncStore: return start_copies(node);
      default: values_[node] = compute(node);
    }
  }

  Names compute(UOp node) {
    switch (node.op()) {
      case Op::Buffer: return {declare(node)};
      case Op::Const: return {literal(helpers_, node.value())};
      case Op::Thread: return {define(DType::I32, node.role() == Role::Lane ? "threadIdx.x" : "threadIdx.y")};
      case Op::Var: return {define(leaf_type(node), variable(node.arg_as<VarArg>()))};
      case Op::Reshape:
      case Op::Expand: return values_.at(node[0]);
      case Op::Load: return write_load(node);
      case Op::Reduce: return {combine_lanes(node)};
      case Op::Mma: return multiply(node);
      case Op::Fragment: return load_fragment(node);
      default: break;
    }
    Names lanes;
    for (int64_t lane = 0; lane < lanes_of(node); ++lane) {
      lanes.push_back(node.op() == Op::Iota
                          ? literal(helpers_, Scalar::from_int(node.dtype(), lane))
                          : define(node.dtype() == DType::Index ? index_type_(node) : node.dtype(),
                                   expression(node, lane)));
    }
    return lanes;
  }

  static DType leaf_type(UOp leaf) {
    const bool is_small = leaf.dtype() == DType::Index && leaf.facts().lo >= 0 && leaf.facts().hi < INT32_MAX;
    return is_small ? DType::I32 : leaf.dtype();
  }

  std::string variable(const VarArg& var) const {
    if (var.name == kCoreId) return "first_task + blockIdx.x";
    return fmt::format("variable{}",
                       std::ranges::find(variables_, var.name, &SizeVar::name) - variables_.begin());
  }

  std::string declare(UOp buffer) {
    const auto& arg = buffer.arg_as<BufferArg>();
    if (arg.space == Space::Argument) return fmt::format("argument{}", arg.id);
    const std::string_view type = type_name(arg.dtype);
    std::string name = fresh_name(arg.space == Space::Shared  ? "shared"
                                  : arg.space == Space::Local ? "local"
                                                              : "total");
    line(
        arg.space == Space::Shared
            ? fmt::format("{0}* const {1} = ({0}*)(tn_shared + {2});", type, name, shared_.offsets.at(buffer))
            : fmt::format("{} {}[{}];", type, name, std::max<int64_t>(element_count(arg.shape), 1)));
    return name;
  }

  void open_loop(UOp range) {
    const auto found = shortened_.find(range);
    const std::string trips = found == shortened_.end()
                                  ? fmt::to_string(range.extent())
                                  : fmt::format("({0} > 0 ? {0} : 0)", at(found->second[0][1]));
    values_[range] = {fresh_name("i")};
    if (keeps_loops_) line("#pragma unroll 1");
    // NVRTC 13.0 may shift the counter below zero, and still test `<` as unsigned.
    open(fmt::format("for ({0} {1} = 0; {1} != {2}; ++{1})", type_name(leaf_type(range)), at(range), trips));
  }

  std::string expression(UOp node, int64_t lane) {
    const Op op = node.op();
    if (op == Op::Shuffle)
      return fmt::format("__shfl_xor_sync(0xffffffffu, +{}, {})", at(node[0], lane), node.arg_as<int64_t>());
    // The compiler folds constants into addresses only if it may take it that nothing wraps.
    if (node.dtype() == DType::Index && index_type_(node) == DType::I32 &&
        (op == Op::Add || op == Op::Sub || op == Op::Mul))
      return fmt::format("(int){} {} (int){}", at(node[0], lane), info(op).symbol, at(node[1], lane));
    std::vector<Operand> operands;
    for (const UOp source : node.sources()) operands.push_back({at(source, lane), source.facts()});
    return elementwise(helpers_, op, node.dtype(), operands);
  }

  std::string combine_lanes(UOp node) {
    const Facts any = Facts::of_type(node.dtype());
    std::string total = at(node[0]);
    for (int64_t lane = 1; lane < node[0].shape()[0]; ++lane) {
      const std::array operands{Operand{total, any}, Operand{at(node[0], lane), any}};
      total = define(node.dtype(),
                     elementwise(helpers_, combiner(node.arg_as<ReduceArg>().kind), node.dtype(), operands));
    }
    return total;
  }

  static std::string pack_type(DType type, int64_t count) {
    return fmt::format("tn_pack<{}, {}>", type_name(type), count);
  }

  /// Braces refuse to narrow, even a literal of another type.
  std::string pack(UOp node, int64_t first, int64_t count) const {
    Names parts;
    for (int64_t lane = first; lane < first + count; ++lane)
      parts.push_back(fmt::format("({}){}", type_name(node.dtype()), at(node, lane)));
    return fmt::format("{}{{{{{}}}}}", pack_type(node.dtype(), count), fmt::join(parts, ", "));
  }

  /// The lanes of the pack that a helper gives.
  Names call_for_lanes(UOp node, const std::string& helper, const std::string& operands) {
    const std::string name = fresh_name("v");
    line(fmt::format("const auto {} = {};", name, helpers_.call(helper, operands)));
    Names lanes;
    for (int64_t i = 0; i < lanes_of(node); ++i) lanes.push_back(fmt::format("{}.at[{}]", name, i));
    return lanes;
  }

  Names multiply(UOp mma) {
    Names operands;
    for (const UOp source : mma.sources()) operands.push_back(pack(source, 0, lanes_of(source)));
    return call_for_lanes(mma, fmt::format("mma_{}", mma[0].dtype()),
                          fmt::to_string(fmt::join(operands, ", ")));
  }

  Names load_fragment(UOp fragment) {
    const Ints& layout = fragment.arg_as<Ints>();
    return call_for_lanes(fragment, fmt::format("fragment_{}{}", layout[0], layout[1] != 0 ? "_trans" : ""),
                          "&" + place(fragment[0][0], 0, 1));
  }

  /// The `width` elements from this lane on.
  std::string place(UOp address, int64_t lane, int64_t width) const {
    const auto [offset, own, step] = lane_address(address, lane);
    const std::string& buffer = at(storage_of(address[0]));
    const std::string element = offset.is_const()
                                    ? fmt::format("{}[{}]", buffer, offset.value().as_int() + step)
                                : step == 0 ? fmt::format("{}[{}]", buffer, at(offset, own))
                                            : fmt::format("({} + {})[{}]", buffer, at(offset, own), step);
    return width == 1 ? element : fmt::format("({}&){}", pack_type(address.dtype(), width), element);
  }

  std::string condition(UOp gate, int64_t lane) const {
    return gate.facts().is_true() ? "" : fmt::format("if ({}) ", at(gate, lane));
  }

  Names write_load(UOp load) {
    const int64_t width = access_width(load);
    const std::string type =
        width == 1 ? std::string(type_name(load.dtype())) : pack_type(load.dtype(), width);
    Names lanes;
    for (int64_t first = 0; first < lanes_of(load); first += width) {
      const std::string name = fresh_name("v");
      const std::string source = place(load[0], first, width);
      line(load[1].facts().is_true()
               ? fmt::format("const {} {} = {};", type, name, source)
               : fmt::format("{0} {1}{{}}; {2}{1} = {3};", type, name, condition(load[1], first), source));
      for (int64_t i = 0; i < width; ++i) {
        const std::string held = width == 1 ? name : fmt::format("{}.at[{}]", name, i);
        lanes.push_back(load.dtype() == DType::Bool ? define(DType::Bool, held + " != 0") : held);
      }
    }
    return lanes;
  }

  void write_store(UOp store) {
    const int64_t width = access_width(store);
    for (int64_t first = 0; first < lanes_of(store); first += width) {
      line(fmt::format("{}{} = {};", condition(store[2], first), place(store[0], first, width),
                       width == 1 ? at(store[1], first) : pack(store[1], first, width)));
    }
  }

  void start_copies(UOp store) {
    const UOp load = store[1];
    const int64_t width = copy_width(store);
    const int64_t bytes = width * byte_size(load.dtype());
    for (int64_t first = 0; first < lanes_of(store); first += width) {
      const std::string operands = fmt::format("&{}, &{}, {} ? {} : 0", place(store[0], first, 1),
                                               place(load[0], first, 1), at(load[1], first), bytes);
      line(fmt::format("{}{};", condition(store[2], first),
                       helpers_.call(fmt::format("copy_{}", bytes), operands)));
    }
  }

  Helpers& helpers_;
  DType (*index_type_)(UOp);
  std::vector<SizeVar> variables_;
  NodeMap shortened_;
  ScratchLayout shared_;
  bool keeps_loops_;
  std::unordered_map<UOp, Names> values_;
  int names_ = 0;
};

}  // namespace

std::string CudaRenderer::render(UOp linear, std::string_view name) const {
  Names parameters{"int64_t first_task"};
  for (size_t i = 0, count = variables_of(linear).size(); i < count; ++i)
    parameters.push_back(fmt::format("int64_t variable{}", i));
  for (size_t position = 0; const UOp argument : arguments_of(linear)) {
    parameters.push_back(fmt::format("{}{}* __restrict__ argument{}", position == 0 ? "" : "const ",
                                     argument ? type_name(argument.dtype()) : "void", position));
    ++position;
  }
  Helpers helpers(cuda_dialect());
  const CudaBodyWriter body(linear, helpers);
  return fmt::format("{}\nextern \"C\" __global__ void __launch_bounds__({}, 1) {}(\n    {}) {{\n{}}}\n",
                     helpers.definitions(), group_shape(linear).threads(), name, fmt::join(parameters, ", "),
                     body.text());
}

}  // namespace tenet
