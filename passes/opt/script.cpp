// Loop actions from their text, as `format_as` writes it.

#include <llvm/ADT/StringRef.h>

#include <algorithm>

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
    if (names_value(parsed.kind)) {
      parsed.amount = number_after("value");
    } else {
      parsed.loops.push_back(number_after("r"));
    }
    if (takes_count(parsed.kind)) {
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
    rest_ = rest_.ltrim(' ');
    return rest_.consume_front(word);
  }

  int64_t number_after(std::string_view word) {
    expect(word);
    accept("");
    int64_t value = 0;
    if (rest_.consumeInteger(10, value)) refuse("a number");
    return value;
  }

  [[noreturn]] void refuse(std::string_view expected) const {
    fail("expected {} at column {} of the loop actions {:?}", expected, whole_.size() - rest_.size() + 1,
         whole_);
  }

  std::string_view whole_;
  llvm::StringRef rest_;
};

}  // namespace

std::vector<Action> parse_actions(std::string_view text) { return ScriptParser(text).actions(); }

}  // namespace tenet
