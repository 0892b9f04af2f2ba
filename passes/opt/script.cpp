// Loop actions from their text, as `format_as` writes it.

#include <algorithm>
#include <charconv>

#include "passes/opt/optimize.h"

namespace tenet {
namespace {

class ScriptParser {
 public:
  explicit ScriptParser(std::string_view text) : whole_(text), rest_(text) {}

  std::vector<Action> actions() {
    std::vector<Action> all;
    for (accept(""); !rest_.empty(); accept("")) all.push_back(action());
    return all;
  }

 private:
  Action action() {
    const auto* name =
        std::ranges::find_if(kActionNames, [&](std::string_view known) { return accept(known); });
    if (name == kActionNames.end()) refuse("the name of an action");
    Action parsed{static_cast<Action::Kind>(name - kActionNames.begin())};
    expect("(");
    if (parsed.kind == Action::Kind::Stage) {
      parsed.amount = number_after("value");
    } else {
      parsed.loops.push_back(number_after("r"));
    }
    if (parsed.kind == Action::Kind::Split) {
      parsed.amount = number_after(",");
    } else {
      while (accept(",")) parsed.loops.push_back(number_after("r"));
    }
    expect(")");
    return parsed;
  }

  void expect(std::string_view word) {
    if (!accept(word)) refuse(fmt::format("`{}`", word));
  }

  bool accept(std::string_view word) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  int64_t number_after(std::string_view word) {
    expect(word);
    accept("");
    int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value);
    if (error != std::errc()) refuse("a number");
    rest_.remove_prefix(end - rest_.begin());
    return value;
  }

  [[noreturn]] void refuse(std::string_view expected) const {
    fail("expected {} at column {} of the loop actions {:?}", expected, whole_.size() - rest_.size() + 1,
         whole_);
  }

  std::string_view whole_;
  std::string_view rest_;
};

}  // namespace

std::vector<Action> parse_actions(std::string_view text) { return ScriptParser(text).actions(); }

}  // namespace tenet
