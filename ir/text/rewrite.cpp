#include "ir/text/rewrite.h"

#include <algorithm>
#include <unordered_set>

#include "ir/text/spelling.h"

namespace tenet {
namespace {

constexpr int kLargestSmallTerm = 7;
constexpr size_t kMostNearNodes = 48;
constexpr size_t kLongestTerm = 300;

/// Whether the term, written out as a tree, fits in `room` nodes. Takes them from it.
bool fits_in(UOp term, int& room) {
  if (--room < 0) return false;
  return std::ranges::all_of(term.sources(), [&](UOp source) { return fits_in(source, room); });
}

/// The nodes that are nearest to the root.
std::unordered_set<UOp> near(UOp root) {
  UOps queue{root};
  std::unordered_set<UOp> found{root};
  for (size_t next = 0; next < queue.size(); ++next) {
    for (const UOp source : queue[next].sources()) {
      if (found.size() == kMostNearNodes) return found;
      if (found.insert(source).second) queue.push_back(source);
    }
  }
  return found;
}

std::string type_and_range(UOp node) {
  const Facts& facts = node.facts();
  const Facts any = Facts::of_type(node.dtype());
  std::string type =
      node.shape().empty() ? std::string(name_of(node.dtype())) : text::spell_type(type_of(node));
  if (node.dtype() == DType::Void || is_float(node.dtype()) || (facts.lo == any.lo && facts.hi == any.hi))
    return type;
  const auto bound = [](Wide value, std::string_view none) {
    return value == Facts::kUnbounded || value == -Facts::kUnbounded ? std::string(none)
                                                                     : fmt::to_string(value);
  };
  return fmt::format("{} from {} to {}", type, bound(facts.lo, "-inf"), bound(facts.hi, "inf"));
}

class RewriteWriter {
 public:
  RewriteWriter(UOp before, UOp after)
      : before_(before), after_(after), near_before_(near(before)), near_after_(near(after)) {}

  RewriteText write() && {
    add(before_);
    add(after_);
    return {phrases_.at(before_).text, phrases_.at(after_).text, std::move(legend_)};
  }

 private:
  void add(UOp node) {
    if (phrases_.contains(node)) return;
    if (const std::string own = text::own_name(node); !own.empty())
      return add_name(node, text::spell_name(own), "");
    int room = kLargestSmallTerm;
    const bool is_on_one_side = near_before_.contains(node) != near_after_.contains(node);
    if (node == before_ || is_on_one_side || fits_in(node, room)) {
      for (const UOp source : node.sources()) add(source);
      text::Phrase phrase = text::spell(node, phrases_, {.longest_data = 4});
      if (phrase.text.size() <= kLongestTerm || node == before_ || node == after_) {
        phrases_.emplace(node, std::move(phrase));
        return;
      }
    }
    add_name(node, fmt::format("#{}", ++names_), fmt::format("{}(...), ", node.op()));
  }

  void add_name(UOp node, const std::string& name, const std::string& origin) {
    phrases_[node].text = name;
    legend_ += fmt::format("{}: {}{}\n", name, origin, type_and_range(node));
  }

  UOp before_;
  UOp after_;
  std::unordered_set<UOp> near_before_;
  std::unordered_set<UOp> near_after_;
  text::Phrases phrases_;
  std::string legend_;
  int names_ = 0;
};

}  // namespace

RewriteText print_rewrite(UOp before, UOp after) { return RewriteWriter(before, after).write(); }

}  // namespace tenet
