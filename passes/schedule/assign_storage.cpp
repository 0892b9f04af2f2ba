// Until now every value has had a buffer of its own. Here a new value takes over the memory of an old one:
// a state's next value that of the state, and a scatter or put that of the tensor that it changes.

#include <algorithm>
#include <map>
#include <set>

#include "ir/core/build.h"
#include "passes/fusion/registry.h"
#include "passes/schedule/passes.h"

namespace tenet {
namespace {

bool reads(UOp root, UOp buffer) { return std::ranges::count(buffers_read(root), buffer) != 0; }

/// Whether a defining nest reads no element of `old` but the one that it is about to replace.
bool reads_only_in_step(UOp nest, UOp old) {
  return std::ranges::none_of(toposort(nest), [&](UOp node) {
    if (node.op() == Op::Stage) return reads(node, old);
    return node.op() == Op::Index && node[0] == old &&
           !std::ranges::equal(node.sources().subspan(1), stored_indices(nest));
  });
}

class StorageAssigner {
 public:
  StorageAssigner(Nests& program, FreshIds& ids, PassContext& context)
      : program_(program),
        ids_(ids),
        context_(context),
        results_(program.results.begin(), program.results.end()),
        varying_(varying_buffers(program)) {
    for (const UOp nest : program.nests) add(nest);
  }

  void run() {
    const std::map<size_t, UOp> states = changed_states();
    NodeSet chained;
    for (const auto& [position, state] : states) {
      if (chained.insert(program_.results[position]).second) claim_chain(program_.results[position], state);
    }
    for (const UOp buffer : UOps(order_)) {
      if (const UOp old = wishes_.contains(buffer) ? UOp() : replaceable_source(buffer)) wish(buffer, old);
    }
    order_nests();
    NodeMap successor;
    for (const auto& [buffer, old] : program_.takes_over) successor[old] = buffer;
    for (const auto& [position, state] : states) {
      UOp occupant = state;
      while (successor.contains(occupant)) occupant = successor.at(occupant);
      if (occupant != program_.results[position]) copy_back(position, occupant);
    }
  }

 private:
  void add(UOp nest) {
    UOps& own = nests_[written_buffer(nest)];
    if (own.empty()) order_.push_back(written_buffer(nest));
    own.push_back(nest);
  }

  /// By the position of their next values among the results. One that nothing reads is just a result.
  std::map<size_t, UOp> changed_states() const {
    std::unordered_map<std::string_view, size_t> positions;
    for (const std::string& name : program_.names) positions.emplace(name, positions.size());
    std::map<size_t, UOp> states;
    for (const UOp input : toposort(program_.nests)) {
      if (!is_state(input)) continue;
      const size_t position = positions.at(input.arg_as<ParamArg>().name);
      if (program_.results[position] != input) states[position] = input;
    }
    return states;
  }

  /// The buffer that `buffer` starts as a copy of, if nothing else needs its memory. A constant must last
  /// from one run to the next.
  UOp replaceable_source(UOp buffer) const {
    const UOp old = copied_buffer(nests_.at(buffer)[0]);
    return old && varying_.contains(old) && !results_.contains(old) && !claimed_.contains(old) ? old : UOp();
  }

  /// A state's next value may be the last of several updates, the first of which overwrites the state.
  void claim_chain(UOp buffer, UOp state) {
    while (const UOp old = replaceable_source(buffer)) {
      wish(buffer, old);
      buffer = old;
    }
    wish(buffer, state);
  }

  void wish(UOp buffer, UOp old) {
    claimed_.insert(old);
    wishes_[buffer] = UOp();
    UOps& own = nests_.at(buffer);
    const bool is_updated = own.size() > 1;
    const bool aims_by_old =
        is_updated && (reads(stored_place(own[1]), old) || reads(stored_gate(own[1]), old));
    if (aims_by_old || !reads_only_in_step(own[0], old)) {
      decide(buffer, old, {false, "it reads other elements of what it would overwrite"});
    } else if (!runs_whole(context_.target(), Fusion::InPlace)) {
      decide(buffer, old, {false, kNotRunWhole});
    } else {
      wishes_[buffer] = old;
      if (!is_updated || !reads(stored_value(own[1]), old)) return;
      const auto [producer, consumer] = extract_value(own[1], stored_value(own[1]), ids_);
      own[1] = consumer;
      add(producer);
    }
  }

  void decide(UOp buffer, UOp old, Judged judged) {
    const UOp owner = old.op() == Op::Param ? old : nests_.at(old).back();
    if (decide_fusion(Fusion::InPlace, nests_.at(buffer).back(), owner, judged, context_))
      program_.takes_over[buffer] = old;
  }

  /// Keeps the order, except that a buffer waits for the other readers of the one that it wishes to
  /// overwrite. If all that are ready wait, as in a swap, the first gives up its wish.
  void order_nests() {
    std::vector<UOps> sources(order_.size());
    std::vector<size_t> missing(order_.size());
    std::unordered_map<UOp, std::set<size_t>> readers;
    std::unordered_map<UOp, size_t> heir;
    for (size_t i = 0; i < order_.size(); ++i) {
      for (const UOp nest : nests_.at(order_[i])) {
        for (const UOp source : buffers_read(nest)) {
          if (!readers[source].insert(i).second) continue;
          sources[i].push_back(source);
          missing[i] += nests_.count(source);
        }
      }
      if (const UOp old = wishes_[order_[i]]) heir[old] = i;
    }

    std::set<std::pair<bool, size_t>> ready;  // whether it waits, and its position
    const auto waits = [&](size_t i) {
      const UOp old = wishes_.at(order_[i]);
      return old && readers[old].size() > readers[old].count(i);
    };
    for (size_t i = 0; i < order_.size(); ++i) {
      if (missing[i] == 0) ready.emplace(waits(i), i);
    }
    program_.nests.clear();
    while (!ready.empty()) {
      const auto [must_wait, next] = ready.extract(ready.begin()).value();
      const UOp buffer = order_[next];
      if (const UOp old = wishes_.at(buffer)) {
        decide(buffer, old,
               {!must_wait, must_wait ? "the old value is needed later" : "the old value is dead"});
      }
      std::ranges::copy(nests_.at(buffer), std::back_inserter(program_.nests));
      for (const UOp source : sources[next]) {
        readers[source].erase(next);
        const auto waiting = heir.find(source);
        if (waiting != heir.end() && !waits(waiting->second) && ready.erase({true, waiting->second}) != 0)
          ready.emplace(false, waiting->second);
      }
      for (const size_t reader : std::set(readers[buffer])) {
        if (--missing[reader] == 0) ready.emplace(waits(reader), reader);
      }
    }
  }

  /// Puts a state's next value in its memory, once everything else has run.
  void copy_back(size_t position, UOp occupant) {
    UOp& result = program_.results[position];
    const UOp copy = ids_.buffer(Space::Global, type_of(result));
    const UOps indices = ids_.indices(result.shape());
    program_.nests.push_back(defining_nest(copy, indices, load(element(result, indices))));
    program_.takes_over[copy] = occupant;
    result = copy;
  }

  Nests& program_;
  FreshIds& ids_;
  PassContext& context_;
  NodeSet results_;
  NodeSet varying_;
  UOps order_;                           ///< of the buffers
  std::unordered_map<UOp, UOps> nests_;  ///< of each buffer
  NodeMap wishes_;                       ///< what each buffer would overwrite; null if it may not
  NodeSet claimed_;
};

Relocations share_memory(Nests& program, FreshIds& ids, PassContext& context) {
  StorageAssigner(program, ids, context).run();
  return {};
}

}  // namespace

void assign_storage(Schedule& schedule, PassContext& context) {
  change_nests("assign_storage", share_memory, schedule, context);
}

}  // namespace tenet
