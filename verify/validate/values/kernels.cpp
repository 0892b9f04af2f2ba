#include "verify/validate/values/kernels.h"

namespace tenet::values {

void defer(Ledger& ledger, Check check, const std::string& subject,
           const std::function<ValueRuling()>& decide) {
  ledger.defer(check, subject, [=, &ledger] {
    const ValueRuling ruling = decide();
    ledger.record(check, subject, ruling);
    if (ruling.is_proved()) ledger.proved(Check::Reduction, ruling.reductions);
  });
}

std::string name_of_buffer(UOp buffer) {
  if (buffer.op() == Op::Buffer)
    return fmt::format("buffer {} ({})", buffer.arg_as<BufferArg>().id, type_of(buffer));
  if (buffer.op() != Op::Param) return fmt::format("a constant ({})", type_of(buffer));
  return fmt::format("the {} `{}`", is_state(buffer) ? "state" : "input", buffer.arg_as<ParamArg>().name);
}

std::unordered_map<UOp, UOps> nests_by_buffer(const Nests& program) {
  std::unordered_map<UOp, UOps> nests;
  for (const UOp nest : program.nests) nests[written_buffer(nest)].push_back(nest);
  return nests;
}

Ruling check_writes_come_first(const Nests& program) {
  const std::unordered_map<UOp, UOps> nests = nests_by_buffer(program);
  NodeSet complete;
  const auto is_ready = [&](UOp buffer) {
    return buffer.op() != Op::Buffer || complete.contains(buffer) || element_count(buffer.shape()) == 0;
  };
  for (const UOp nest : program.nests) {
    const UOp written = written_buffer(nest);
    for (const UOp load : find_all(nest, Op::Load)) {
      if (is_ready(load[0][0])) continue;
      return Ruling::refuted(fmt::format("{} is read before it is written, by the nest of {}",
                                         name_of_buffer(load[0][0]), name_of_buffer(written)));
    }
    if (nest == nests.at(written).back()) complete.insert(written);
  }
  for (const UOp result : program.results) {
    if (!is_ready(result)) return Ruling::refuted("nothing writes the result in " + name_of_buffer(result));
  }
  return {};
}

NodeSet staged_buffers(UOp root) {
  NodeSet buffers;
  for (const UOp stage : find_all(root, Op::Stage)) buffers.insert(stage[0]);
  return buffers;
}

NodeSet staged_in_both(UOp a, UOp b) {
  NodeSet buffers = staged_buffers(a);
  const NodeSet others = staged_buffers(b);
  std::erase_if(buffers, [&](UOp buffer) { return !others.contains(buffer); });
  return buffers;
}

UOp first_argument(UOp kernel) {
  for (const UOp buffer : find_all(kernel, Op::Buffer)) {
    if (is_result(buffer)) return buffer;
  }
  return {};
}

NodeSet buffers_read(UOp root) {
  NodeSet buffers;
  for (const UOp load : find_all(root, Op::Load)) buffers.insert(load[0][0]);
  return buffers;
}

}  // namespace tenet::values
