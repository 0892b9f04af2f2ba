// A pass over loop nests is checked one buffer at a time. By induction on the order of the nests, a buffer
// that both programs write may be taken to hold the same unknown values in both; any other is unfolded.

#include <algorithm>

#include "verify/validate/validator.h"
#include "verify/validate/values/kernels.h"

namespace tenet {
namespace values {
namespace {

bool is_well_formed(UOp old, const Relocation& moved) {
  Shape shape;
  for (const int64_t axis : moved.axes) {
    if (axis < 0 || axis >= std::ssize(old.shape()) || std::ranges::count(moved.axes, axis) > 1) return false;
    shape.push_back(old.shape()[axis]);
  }
  return moved.buffer.shape() == shape && moved.buffer.dtype() == old.dtype();
}

TermList any_indices(Terms& terms, const Shape& shape) {
  TermList indices;
  for (const int64_t size : shape) indices.push_back(terms.symbol(0, size - 1));
  return indices;
}

/// One run of one pass. Its jobs share it.
class Change {
 public:
  Change(const Nests& before, const Nests& after, Relocations relocations, Licences licences)
      : old_nests_(nests_by_buffer(before)),
        new_nests_(nests_by_buffer(after)),
        relocations_(std::move(relocations)),
        licences_(licences) {
    NodeSet kept;
    for (const auto& [buffer, nests] : old_nests_) {
      if (new_nests_.contains(successor(buffer))) kept.insert(successor(buffer));
      if (!new_nests_.contains(successor(buffer))) define(old_definitions_, buffer, nests);
    }
    for (const auto& [buffer, nests] : new_nests_) {
      if (!kept.contains(buffer)) define(new_definitions_, buffer, nests);
    }
    // The old program could have held anything beyond a live size, so also what the new one computes there.
    for (auto& [buffer, contents] : old_definitions_) contents.gate = UOp();
  }

  /// Of the new program as a whole.
  Ruling check_whole(const Nests& before, const Nests& after) const {
    if (before.names != after.names || before.results.size() != after.results.size())
      return Ruling::refuted("the results have other names");
    for (size_t i = 0; i < before.results.size(); ++i) {
      if (type_of(before.results[i]) != type_of(after.results[i]))
        return Ruling::refuted(fmt::format("the result `{}` has another type", before.names[i]));
    }
    for (const auto& [old, moved] : relocations_) {
      const bool is_written = new_nests_.contains(moved.buffer) || element_count(old.shape()) == 0;
      if (!is_well_formed(old, moved) || !old_nests_.contains(old) || !is_written)
        return Ruling::refuted(
            fmt::format("{} does not fit where it is said to have gone", name_of_buffer(old)));
    }
    return check_writes_come_first(after);
  }

  /// Whether both programs have the buffer, and may differ in how they compute it.
  bool affects(UOp buffer) const {
    const auto found = new_nests_.find(successor(buffer));
    if (found == new_nests_.end() || element_count(buffer.shape()) == 0) return false;
    const auto has_changed = [&](UOp node) {
      return relocations_.contains(node) || old_nests_.contains(node) != new_nests_.contains(node);
    };
    return found->second != old_nests_.at(buffer) ||
           std::ranges::any_of(toposort(found->second), has_changed);
  }

  bool keeps_in_place(UOp old_result, UOp new_result) const {
    return element_count(old_result.shape()) == 0 ||
           (old_result == new_result && !relocations_.contains(old_result));
  }

  ValueRuling check_buffer(UOp buffer) const {
    const UOps& ours = old_nests_.at(buffer);
    const UOps& theirs = new_nests_.at(successor(buffer));
    if (ours.size() != theirs.size()) return {Ruling::unknown("it is updated in one of the programs only")};
    ValueRuling all;
    for (size_t i = 0; i < ours.size(); ++i) {
      const bool defines = i == 0 && contents_of(ours[0]) && contents_of(theirs[0]);
      if (!defines && relocations_.contains(buffer))
        return {Ruling::unknown("it moved, but is not simply defined")};
      ValueRuling one = check(staged_in_both(ours[i], theirs[i]), [&](Reader& reader, int left, int right) {
        return defines ? same_contents(reader, left, right, ours[0], theirs[0])
                       : Goal{reader.read(ours[i], left), reader.read(theirs[i], right)};
      });
      if (!one.is_proved()) return one;
      all.reductions += one.reductions;
    }
    return all;
  }

  ValueRuling check_result(UOp old_result, UOp new_result) const {
    return check({}, [&](Reader& reader, int left, int right) {
      const TermList indices = any_indices(reader.terms(), old_result.shape());
      return Goal{reader.element(old_result, left, indices), reader.element(new_result, right, indices)};
    });
  }

 private:
  UOp successor(UOp buffer) const {
    const auto found = relocations_.find(buffer);
    return found == relocations_.end() ? buffer : found->second.buffer;
  }

  void define(Definitions& definitions, UOp buffer, const UOps& nests) {
    const std::optional<Contents> contents = nests.size() == 1 ? contents_of(nests[0]) : std::nullopt;
    if (contents) definitions.emplace(buffer, *contents);
    if (!contents && element_count(buffer.shape()) > 0) unfolds_all_ = false;
  }

  Goal same_contents(Reader& reader, int left, int right, UOp ours, UOp theirs) const {
    const UOp buffer = written_buffer(ours);
    const Contents old = *contents_of(ours);
    TermList indices;
    for (const UOp index : old.indices) indices.push_back(reader.read(index, left));
    TermList moved = indices;
    if (const auto found = relocations_.find(buffer); found != relocations_.end()) {
      moved.clear();
      for (const int64_t axis : found->second.axes) moved.push_back(indices[axis]);
    }
    return {reader.read(old.value, left),
            reader.element(written_buffer(theirs), *contents_of(theirs), right, moved),
            reader.read(old.gate, left)};
  }

  ValueRuling check(NodeSet closed, const std::function<Goal(Reader&, int left, int right)>& state) const {
    Reader reader(std::move(closed));
    const int left = reader.add_frame({&old_definitions_, &relocations_});
    const int right = reader.add_frame({&new_definitions_});
    ValueRuling ruling = decide(reader, [&] { return state(reader, left, right); }, licences_);
    // A buffer that could not be unfolded was given contents that it may never have.
    if (ruling.is_refuted() && !unfolds_all_) ruling.verdict = Verdict::Unknown;
    return ruling;
  }

  std::unordered_map<UOp, UOps> old_nests_;
  std::unordered_map<UOp, UOps> new_nests_;
  Relocations relocations_;
  Licences licences_;
  Definitions old_definitions_;
  Definitions new_definitions_;
  bool unfolds_all_ = true;
};

}  // namespace
}  // namespace values

void CompilationValidator::nests_changed(std::string_view pass, const Nests& before, const Nests& after,
                                         const Relocations& relocations) {
  if (skips(Values)) return;
  const auto change = std::make_shared<const values::Change>(before, after, relocations, licences_);
  const Ruling whole = change->check_whole(before, after);
  ledger_.record(Check::Schedule, std::string(pass), whole);
  if (!whole.is_proved()) return;

  const auto defer = [&](const std::string& what, const std::function<values::ValueRuling()>& check) {
    values::defer(ledger_, Check::Schedule, fmt::format("{}, {}", pass, what), check);
  };
  NodeSet seen;
  for (const UOp nest : before.nests) {
    const UOp buffer = written_buffer(nest);
    if (seen.insert(buffer).second && change->affects(buffer))
      defer(values::name_of_buffer(buffer), [=] { return change->check_buffer(buffer); });
  }
  for (size_t i = 0; i < before.results.size(); ++i) {
    const UOp ours = before.results[i];
    const UOp theirs = after.results[i];
    if (!change->keeps_in_place(ours, theirs))
      defer(fmt::format("result `{}`", before.names[i]), [=] { return change->check_result(ours, theirs); });
  }
}

}  // namespace tenet
