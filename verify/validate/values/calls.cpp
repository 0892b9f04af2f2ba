// Making a call only renames buffers. Each is read as the state of the kernel graph that is passed for it, so
// a wrong or stale argument is other memory.

#include <algorithm>

#include "verify/validate/validator.h"
#include "verify/validate/values/comparer.h"
#include "verify/validate/values/kernels.h"

namespace tenet {
namespace values {
namespace {

bool is_written(UOp state) {
  return state.op() == Op::After && state.sources().size() == 2 && state[1].op() == Op::Call &&
         state[1].sources().size() > 1 && state[1][1] == state[0];
}

/// What the call passes for each argument of its kernel. Throws GaveUp if one does not fit.
NodeMap arguments_of(UOp call) {
  NodeMap passed;
  for (const UOp buffer : find_all(call[0], Op::Buffer)) {
    if (!in_space(buffer, Space::Argument)) continue;
    const int64_t position = buffer.arg_as<BufferArg>().id + 1;
    if (position < 1 || position >= std::ssize(call.sources()) || type_of(call[position]) != type_of(buffer))
      throw GaveUp(fmt::format("argument {} of a call does not fit its kernel", position - 1));
    passed.emplace(buffer, call[position]);
  }
  if (!writes_only(call[0], first_argument(call[0])))
    throw GaveUp("a kernel writes more than its first argument");
  return passed;
}

/// Whether each load of the buffer that a kernel overwrites still finds what was there before the kernel ran.
bool reads_before_it_writes(UOp kernel, Licences licences) {
  const UOp written = first_argument(kernel);
  if (!buffers_read(kernel).contains(written)) return true;
  if (kernel.sources().size() != 1 || kernel[0].op() != Op::End || kernel[0][0].op() != Op::Store)
    return false;
  const auto strays = [&](UOp node) {
    return (node.op() == Op::Index && node[0] == written && node != stored_place(kernel[0])) ||
           (node.op() == Op::Stage && buffers_read(node).contains(written));
  };
  Reader reader;
  return std::ranges::none_of(toposort(kernel), strays) &&
         Comparer(reader, licences, false).prove_writes_once(reader.read(kernel, 0));
}

/// The calls of one program. Its jobs share it.
class Calls {
 public:
  Calls(const Nests& program, NodeMap state_of, Licences licences)
      : nests_(nests_by_buffer(program)),
        takes_over_(program.takes_over),
        state_of_(std::move(state_of)),
        licences_(licences) {}

  UOp state_of(UOp buffer) const {
    const auto found = nests_.contains(buffer) ? state_of_.find(buffer) : state_of_.end();
    return found == state_of_.end() ? buffer : found->second;
  }

  /// Follows the buffer's states back, from its last nest to its first.
  ValueRuling check_buffer(UOp buffer) const {
    const UOps& nests = nests_.at(buffer);
    const auto old = takes_over_.find(buffer);
    const UOp inherited = old == takes_over_.end() ? UOp() : state_of(old->second);
    UOp state = state_of(buffer);
    if (type_of(state) != type_of(buffer)) return {Ruling::refuted("its state has another type")};
    ValueRuling all;
    for (size_t i = nests.size(); i-- > 0;) {
      const bool is_copy = i == 0 && state == inherited;
      if (!is_copy && !is_written(state)) return {Ruling::refuted("no call runs one of its nests")};
      ValueRuling one = is_copy ? check_copy(nests[0], state) : check_call(nests[i], state[1]);
      if (!one.is_proved()) return one;
      all.reductions += one.reductions;
      if (!is_copy) state = state[0];
    }
    if (state != (inherited ? inherited : buffer))
      return {Ruling::refuted("its first call overwrites other memory")};
    return all;
  }

 private:
  int frame_for(Reader& reader, UOp nest) const {
    Frame frame;
    for (const UOp buffer : find_all(nest, Op::Buffer)) {
      if (in_space(buffer, Space::Global)) frame.renamed.emplace(buffer, state_of(buffer));
    }
    return reader.add_frame(std::move(frame));
  }

  ValueRuling check_call(UOp nest, UOp call) const {
    NodeSet stages = staged_buffers(nest);
    stages.merge(staged_buffers(call[0]));
    Reader reader(std::move(stages));
    const auto state = [&] {
      const int callee = reader.add_frame({.renamed = arguments_of(call)});
      if (!reads_before_it_writes(call[0], licences_))
        throw GaveUp("its kernel may read an element that it has already overwritten");
      return Goal{reader.read(nest, frame_for(reader, nest)), reader.read(call[0], callee)};
    };
    return decide(reader, state, licences_);
  }

  /// A nest that has no call must store what is there already.
  ValueRuling check_copy(UOp nest, UOp inherited) const {
    const std::optional<Contents> contents = contents_of(nest);
    if (!contents) return {Ruling::unknown("a nest that is not a copy has no call")};
    Reader reader;
    const auto state = [&] {
      const int frame = frame_for(reader, nest);
      TermList indices;
      for (const UOp index : contents->indices) indices.push_back(reader.read(index, frame));
      return Goal{reader.read(contents->value, frame), reader.element(inherited, 0, indices),
                  reader.read(contents->gate, frame)};
    };
    return decide(reader, state, licences_);
  }

  std::unordered_map<UOp, UOps> nests_;
  NodeMap takes_over_;
  NodeMap state_of_;
  Licences licences_;
};

ValueRuling check_hoisting(UOp call, UOp state, Licences licences) {
  if (!is_written(state) || state[0] != call[1])
    return {Ruling::refuted("the new call writes another buffer")};
  const NodeSet given(call.sources().begin() + 1, call.sources().end());
  UOps calls = toposort(state, [&](UOp node) { return node.op() != Op::Sink && !given.contains(node); });
  std::erase_if(calls, [](UOp node) { return node.op() != Op::Call; });
  NodeSet stages = staged_buffers(call[0]);
  for (const UOp made : calls) stages.merge(staged_buffers(made[0]));

  Reader reader(std::move(stages));
  const auto goal = [&] {
    std::unordered_map<UOp, int> frames;
    NodeSet targets;
    for (const UOp made : calls) {
      const bool is_fresh = in_space(made[1], Space::Global) && !given.contains(made[1]) &&
                            targets.insert(made[1]).second &&
                            !buffers_read(made[0]).contains(first_argument(made[0]));
      if (made != state[1] && !is_fresh) throw GaveUp("a hoisted stage does not have a buffer of its own");
      Frame frame;
      for (const auto& [argument, passed] : arguments_of(made)) {
        if (given.contains(passed) || !is_written(passed)) {
          frame.renamed.emplace(argument, passed);
        } else {
          frame.filled.emplace(argument, Frame::Filling{passed[1][0], frames.at(passed[1])});
        }
      }
      frames.emplace(made, reader.add_frame(std::move(frame)));
    }
    return Goal{reader.read(call[0], reader.add_frame({.renamed = arguments_of(call)})),
                reader.read(state[1][0], frames.at(state[1]))};
  };
  return decide(reader, goal, licences);
}

}  // namespace
}  // namespace values

void CompilationValidator::calls_made(const Nests& program, const NodeMap& state_of, UOp kernel_graph) {
  if (skips(Values)) return;
  const auto calls = std::make_shared<const values::Calls>(program, state_of, licences_);
  UOps results;
  for (const UOp buffer : program.results) results.push_back(calls->state_of(buffer));
  const bool agree =
      std::ranges::equal(results, kernel_graph.sources()) && program.names == kernel_graph.arg_as<Names>();
  ledger_.record(Check::Schedule, "split_into_calls",
                 agree ? Ruling() : Ruling::refuted("the results are not the last states of their buffers"));

  NodeSet seen;
  for (const UOp nest : program.nests) {
    const UOp buffer = written_buffer(nest);
    if (!seen.insert(buffer).second || element_count(buffer.shape()) == 0) continue;
    const std::string subject = fmt::format("split_into_calls, {}", values::name_of_buffer(buffer));
    values::defer(ledger_, Check::Schedule, subject, [=] { return calls->check_buffer(buffer); });
  }
}

void CompilationValidator::stages_hoisted(UOp call, UOp state) {
  if (skips(Values)) return;
  const std::string subject = fmt::format("hoist_stages in a kernel of {}", type_of(state));
  values::defer(ledger_, Check::Action, subject,
                [=, this] { return values::check_hoisting(call, state, licences_); });
}

}  // namespace tenet
