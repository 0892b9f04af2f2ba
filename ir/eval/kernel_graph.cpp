#include "ir/eval/kernel_graph.h"

#include <cmath>

#include "ir/analysis/spec.h"
#include "ir/core/calls.h"
#include "ir/core/traverse.h"
#include "ir/eval/kernels.h"
#include "ir/eval/strided.h"
#include "ir/eval/tensors.h"
#include "ir/program/specialize.h"

namespace tenet::eval {
namespace {

using States = std::unordered_map<UOp, std::shared_ptr<Memory>>;

/// Where a buffer's live elements lie among those of its bounds.
Layout live_part(UOp buffer, const SizeValues& sizes) {
  return {shape_at(buffer.sizes(), sizes), row_major_strides(buffer.shape())};
}

Scalar hostile_value(DType type, int64_t position) {
  if (is_float(type)) return Scalar::from_double(type, NAN);
  const uint64_t noise = hash_combine(0x5eed, position);
  return type == DType::Bool ? Scalar::from_bool(noise % 2 != 0) : Scalar::from_int(type, noise);
}

/// The memory of a Param that holds `contents`, or of a Buffer whose live elements are yet to be written.
std::shared_ptr<Memory> first_state(UOp buffer, const std::optional<Array>& contents,
                                    const SizeValues& sizes) {
  if (!buffer.is_symbolic()) return contents ? Memory::holding(*contents) : Memory::unwritten(buffer);
  std::shared_ptr<Memory> memory = Memory::holding(Array(buffer.dtype(), buffer.shape()));
  for (int64_t i = 0; i < memory->array.size(); ++i) memory->array.set(i, hostile_value(buffer.dtype(), i));
  const Layout live = live_part(buffer, sizes);
  Cursor cursor(live);
  for (int64_t i = 0, count = element_count(live.shape); i < count; ++i) {
    const int64_t place = cursor.next();
    if (contents) memory->array.set(place, contents->at(i));
    memory->written[place] = contents.has_value();
  }
  return memory;
}

/// The memory that a call leaves in its first argument. Earlier states stay as they were.
std::shared_ptr<Memory> run_call(UOp call, UOp kernel, const States& states, const SizeValues& sizes) {
  Memories arguments;
  for (const UOp argument : call.sources().subspan(1)) arguments.push_back(states.at(argument));
  arguments[0] = std::make_shared<Memory>(Memory{arguments[0]->array.clone(), arguments[0]->written});
  run_kernel(kernel, arguments, sizes);
  return arguments[0];
}

/// An After that only waits for readers passes its buffer through.
UOp holder_of(UOp after) { return after[1][1] == after[0] ? after[1] : after[0]; }

Array live_result(const Memory& memory, const Layout& live, const std::string& name) {
  Cursor cursor(live);
  for (int64_t i = 0, count = element_count(live.shape); i < count; ++i) {
    if (!memory.written[cursor.next()]) fail<InternalError>("no kernel wrote element {} of `{}`", i, name);
  }
  return Strided{memory.array, live}.dense();
}

}  // namespace

std::vector<Array> run_kernel_graph(UOp sink, const Inputs& inputs, const SizeValues& sizes,
                                    const NodeMap& stand_ins) {
  check_stage(sink, Stage::KernelGraph);
  const UOps order = nodes_outside_callees(sink.sources());
  NodeMap last_user;
  for (const UOp node : order) {
    for (const UOp source : node.sources()) last_user[source] = node;
  }
  for (const UOp result : sink.sources()) last_user[result] = sink;

  States states;
  for (const UOp node : order) {
    switch (node.op()) {
      case Op::Param: states[node] = first_state(node, input_of(node, inputs, sizes), sizes); break;
      case Op::Data: states[node] = Memory::holding(node.arg_as<Array>().in_memory()); break;
      case Op::Buffer: states[node] = first_state(node, std::nullopt, sizes); break;
      case Op::Call:
        states[node] =
            run_call(node, stand_ins.contains(node[0]) ? stand_ins.at(node[0]) : node[0], states, sizes);
        break;
      default: states[node] = states.at(holder_of(node));
    }
    for (const UOp source : node.sources()) {
      if (last_user.at(source) == node) states.erase(source);
    }
  }

  std::vector<Array> results;
  for (const UOp result : sink.sources()) {
    results.push_back(
        live_result(*states.at(result), live_part(result, sizes), sink.arg_as<Names>()[results.size()]));
  }
  return results;
}

}  // namespace tenet::eval
