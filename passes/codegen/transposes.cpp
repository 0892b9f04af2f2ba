#include "passes/codegen/transposes.h"

#include <algorithm>
#include <bit>

#include "ir/core/typing.h"
#include "rules/engine/linear_form.h"

namespace tenet {
namespace {

/// A load or store whose lanes are evenly spaced.
struct Strided {
  UOp access;
  LinearForm offset;
  int64_t stride;
  size_t position;  ///< in the program
};

std::optional<Strided> as_strided(UOp access, size_t position) {
  const UOp offset = access[0][1];
  const auto lanes = static_cast<uint64_t>(element_count(offset.shape()));
  if (lanes < 2 || !std::has_single_bit(lanes) || !access.sources().back().facts().is_true())
    return std::nullopt;
  std::optional<LinearForm> form = linear_form(offset);
  if (!form) return std::nullopt;
  int64_t stride = 0;
  for (const auto& [atom, coefficient] : form->summands) {
    if (atom.shape().empty()) continue;
    if (atom.op() != Op::Iota) return std::nullopt;
    stride = coefficient;
  }
  return Strided{access, std::move(*form), stride, position};
}

/// Accesses to one buffer whose order does not matter: loads, or stores that differ only by a constant.
class Batch {
 public:
  explicit Batch(std::vector<Transpose>& found) : found_(found) {}

  void add(UOp access, size_t position) {
    std::optional<Strided> strided = as_strided(access, position);
    const bool stores = access.op() == Op::Store;
    if (!families_.empty() && (stores != stores_ || (stores && !(strided && stays_apart(*strided)))))
      finish();
    stores_ = stores;
    if (!strided) return;
    auto family = std::ranges::find_if(families_, [&](const auto& members) {
      return members[0].offset.summands == strided->offset.summands;
    });
    if (family == families_.end()) family = families_.emplace(family);
    family->push_back(std::move(*strided));
  }

  void finish() {
    for (std::vector<Strided>& members : families_) {
      std::ranges::stable_sort(members, {}, [](const Strided& member) { return member.offset.constant; });
      for (std::span<const Strided> rest = members; !rest.empty();) rest = rest.subspan(take_run(rest));
    }
    families_.clear();
  }

 private:
  /// Whether a store shares no element with those of the batch, so that they may wait for it.
  bool stays_apart(const Strided& next) const {
    const Wide lanes = next.access[0].shape()[0];
    return std::ranges::all_of(families_[0], [&](const Strided& earlier) {
      const Wide gap = Wide{next.offset.constant} - earlier.offset.constant;
      return earlier.offset.summands == next.offset.summands && next.stride != 0 &&
             (gap % next.stride != 0 || gap / next.stride >= lanes || gap / next.stride <= -lanes);
    });
  }

  /// Gives how many it took.
  size_t take_run(std::span<const Strided> members) {
    const auto most = std::min<size_t>(members.size(), members[0].access[0].shape()[0]);
    size_t count = 1;
    while (count < most && members[count].offset.constant - 1 == members[count - 1].offset.constant) ++count;
    if (count < 2) return count;
    const auto [earliest, latest] = std::ranges::minmax_element(members.first(count), {}, &Strided::position);
    Transpose& transpose =
        found_.emplace_back(UOps(), members[0].stride, (stores_ ? latest : earliest)->access);
    for (const Strided& member : members.first(count)) transpose.accesses.push_back(member.access);
    return count;
  }

  std::vector<Transpose>& found_;
  std::vector<std::vector<Strided>> families_;  ///< each of offsets that differ by constants
  bool stores_ = false;
};

}  // namespace

std::vector<Transpose> find_transposes(UOp linear) {
  std::vector<Transpose> found;
  std::unordered_map<UOp, Batch> batches;
  for (size_t position = 0; position < linear.sources().size(); ++position) {
    const UOp node = linear[position];
    const Op op = node.op();
    if (op == Op::Load || op == Op::Store)
      batches.try_emplace(storage_of(node[0][0]), found).first->second.add(node, position);
    const bool ends_block = op == Op::Range || op == Op::End || op == Op::If || op == Op::EndIf;
    if (!ends_block && position + 1 < linear.sources().size()) continue;
    for (auto& [buffer, batch] : batches) batch.finish();
    batches.clear();
  }
  return found;
}

}  // namespace tenet
