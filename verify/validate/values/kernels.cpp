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
  if (const auto* own = std::get_if<BufferArg>(&buffer.arg()))
    return fmt::format("buffer {} ({})", own->id, type_of(buffer));
  return fmt::format("a `{}` of {}", buffer.op(), type_of(buffer));
}

std::unordered_map<UOp, UOps> nests_by_buffer(const Nests& program) {
  std::unordered_map<UOp, UOps> nests;
  for (const UOp nest : program.nests) nests[written_buffer(nest)].push_back(nest);
  return nests;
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
