#include <algorithm>
#include <map>

#include "verify/validate/order/checks.h"

namespace tenet::order {
namespace {

/// What `call` waits for, among the nodes that are no older than `oldest`. Sources are older than their
/// users, so no path to one of those is lost.
NodeSet awaited_by(UOp call, UOp oldest) {
  const UOps nodes = toposort(call.sources().subspan(1),
                              [&](UOp node) { return node.op() != Op::Sink && !(node < oldest); });
  return {nodes.begin(), nodes.end()};
}

bool has_values(const State& state) {
  return state.writer || state.buffer.op() != Op::Buffer || element_count(state.buffer.shape()) == 0;
}

/// The results, with each node numbered by what it computes. `numbers` is shared between graphs.
std::vector<size_t> numbered_results(const States& graph, std::map<std::vector<size_t>, size_t>& numbers) {
  std::unordered_map<UOp, size_t> number_of;
  const auto number = [&](UOp argument) {
    const State& state = graph.of(argument);
    return state.writer
               ? number_of.at(state.writer)
               : numbers.emplace(std::vector<size_t>{state.buffer.id()}, numbers.size()).first->second;
  };
  for (const UOp call : graph.calls()) {
    std::vector<size_t> parts = {call[0].id()};
    for (const UOp argument : call.sources().subspan(1)) parts.push_back(number(argument));
    number_of.emplace(call, numbers.emplace(std::move(parts), numbers.size()).first->second);
  }
  std::vector<size_t> results;
  for (const UOp result : graph.root().sources()) results.push_back(number(result));
  return results;
}

}  // namespace

// A call names the writers of what it reads, so those edges are there by construction. What can be missing
// is the edge from the readers of a state to the one call that overwrites it.
void check_edges(const States& graph, const Claims& claims) {
  const Names& names = graph.root().arg_as<Names>();
  std::unordered_map<UOp, UOps> readers;
  for (const UOp call : graph.calls()) {
    for (const UOp argument : call.sources().subspan(2)) {
      const State& state = graph.of(argument);
      readers[state.key()].push_back(call);
      claims.require(has_values(state), [&] {
        return fmt::format("{} reads {} before any call has written it", graph.call_name(call),
                           values::name_of_buffer(state.buffer));
      });
    }
  }

  NodeMap overwriter;
  for (const UOp call : graph.calls()) {
    const State& state = graph.of(call[1]);
    const bool writable =
        in_space(state.buffer, Space::Global) ||
        (is_state(state.buffer) && std::ranges::count(names, state.buffer.arg_as<ParamArg>().name) != 0);
    claims.require(writable, [&] { return graph.call_name(call) + " overwrites what must not change"; });
    const UOp first = overwriter.emplace(state.key(), call).first->second;
    claims.require(first == call, [&] {
      return fmt::format("{} and {} both overwrite {}", graph.call_name(first), graph.call_name(call),
                         graph.state_name(state));
    });

    const UOps& waiting = readers[state.key()];
    if (waiting.empty()) continue;
    const NodeSet awaited = awaited_by(call, *std::min_element(waiting.begin(), waiting.end()));
    for (const UOp reader : waiting) {
      claims.require(awaited.contains(reader), [&] {
        if (reader == call) return graph.call_name(call) + " also takes that buffer as another argument";
        return fmt::format("an edge is missing: {} does not wait until {} has read {}", graph.call_name(call),
                           graph.call_name(reader), graph.state_name(state));
      });
    }
  }

  for (size_t i = 0; i < names.size(); ++i) {
    const State& state = graph.of(graph.root()[i]);
    claims.require(has_values(state) && !overwriter.contains(state.key()), [&] {
      return fmt::format("the result `{}` is {}, which {}", names[i], graph.state_name(state),
                         has_values(state) ? "is then overwritten" : "has no values");
    });
  }
}

void check_same_calls(const States& before, const States& after, const Claims& claims) {
  const Names& names = before.root().arg_as<Names>();
  if (!claims.require(after.root().arg_as<Names>() == names, [] { return "the results' names changed"; }))
    return;
  std::map<std::vector<size_t>, size_t> numbers;
  const std::vector<size_t> old_results = numbered_results(before, numbers);
  const size_t known = numbers.size();
  const std::vector<size_t> new_results = numbered_results(after, numbers);
  for (size_t i = 0; i < names.size(); ++i) {
    claims.require(old_results[i] == new_results[i], [&] {
      return fmt::format("the result `{}` comes from other calls than before", names[i]);
    });
  }
  claims.require(numbers.size() == known && after.calls().size() == before.calls().size(), [&] {
    return fmt::format("the {} call(s) are not the {} that there were", after.calls().size(),
                       before.calls().size());
  });
}

}  // namespace tenet::order
