// How a pass changes a schedule, so that observers see each change and followed tensors are not lost.

#include "passes/observer.h"
#include "passes/schedule/passes.h"

namespace tenet {

void change_nests(std::string_view name, NestStep step, Schedule& schedule, PassContext& context) {
  Nests& program = schedule.program.value();
  const Nests before = program;
  const Relocations relocations = step(program, schedule.ids, context);
  if (program.nests == before.nests && program.results == before.results) return;
  context.notify(&Observer::nests_changed, name, before, program, relocations);
  for (UOp& nest : program.nests) nest = context.simplify(nest);

  for (auto& [tensor, place] : schedule.followed) {
    const auto moved = relocations.find(place.buffer);
    if (moved == relocations.end()) continue;
    Ints axes;
    for (const int64_t axis : moved->second.axes) axes.push_back(place.axes[axis]);
    place = {moved->second.buffer, axes};
  }
}

void replace_tensors(std::string_view name, const std::function<UOp(UOp)>& replace, Schedule& schedule,
                     PassContext& context) {
  const UOp sink = schedule.tensors;
  NodeMap successors;
  const auto visit = [&](UOp node, std::span<const UOp> sources) {
    const UOp before = node.with_sources(sources);
    const UOp after = node == sink ? before : replace(before);
    if (after != before) context.notify(&Observer::tensor_replaced, name, before, after);
    if (!schedule.followed.empty()) successors[node] = after;
    return after;
  };
  schedule.tensors = transform(sink, visit, [&](UOp node) { return node == sink || node.op() != Op::Sink; });
  follow(schedule, successors);
}

void follow(Schedule& schedule, const NodeMap& successors) {
  std::erase_if(schedule.followed,
                [&](const auto& entry) { return !successors.contains(entry.second.buffer); });
  for (auto& [tensor, place] : schedule.followed) place.buffer = successors.at(place.buffer);
}

}  // namespace tenet
