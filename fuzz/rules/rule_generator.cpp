#include "fuzz/rules/rule_generator.h"

#include "fuzz/rules/function_rules.h"
#include "fuzz/rules/phrases.h"
#include "fuzz/rules/rule_edits.h"
#include "rules/engine/shipped.h"
#include "rules/language/subterms.h"

namespace tenet::fuzz {
namespace {

/// An edit that changes nothing, or gives no rule, is drawn again this often.
constexpr int kEditTries = 6;
/// One rule in this many defines functions.
constexpr int64_t kFunctionRuleSpacing = 8;

void edit_validly(RuleDraft& draft, Random& random, void (*edit)(Random&, RuleDraft&)) {
  const std::string before = draft.text("r");
  for (int attempt = 0; attempt < kEditTries; ++attempt) {
    RuleDraft edited = draft;
    edit(random, edited);
    std::optional<RuleDraft> checked = edited.checked();
    if (!checked || checked->rule.is_directed || checked->text("r") == before) continue;
    draft = std::move(*checked);
    return;
  }
}

bool is_rule_text(const std::string& line) {
  try {
    return !parse_rules({"draft", rules_file({&line, 1})}).empty();
  } catch (const InputError&) {
    return false;
  }
}

RuleDraft starting_rule(Random& random, bool named_ops) {
  for (;;) {
    const bool is_shipped = random.percent(35);
    const std::span<const Rule> rules = !is_shipped          ? fuzzing_laws()
                                        : !named_ops         ? shipped_rules()
                                        : random.percent(25) ? neighbour_rules()
                                                             : graph_rules();
    const Rule& rule = rules[random.below(std::ssize(rules))];
    if (!named_ops || rule.instances()[0].rank_classes > 0)
      return {rule.instances()[random.below(std::ssize(rule.instances()))], rule.needs()};
  }
}

}  // namespace

std::string generate_rule(uint64_t seed, int64_t number, bool named_ops) {
  Random random(seed, 2 * static_cast<uint64_t>(number));
  const std::string name = fmt::format("r{}", number);
  while (!named_ops && number % kFunctionRuleSpacing == kFunctionRuleSpacing - 1) {
    if (std::string text = function_rule(random, name); is_rule_text(text)) return text;
  }
  for (;;) {
    RuleDraft draft = starting_rule(random, named_ops);
    if (random.percent(40)) {
      edit_validly(draft, random,
                   [](Random& source, RuleDraft& one) { retype_rule(one, similar_type(source, one.type)); });
    }
    for (int64_t left = random.pick({1, 1, 2, 2, 3}); left > 0; --left)
      edit_validly(draft, random, vary_rule);
    const bool varies_guard = random.percent(is_float(draft.type) ? 35 : 15);
    for (int64_t left = varies_guard ? random.pick({1, 1, 2}) : 0; left > 0; --left)
      edit_validly(draft, random, vary_guard);
    // A guard that the prover misreads shows only if the rule is false where it holds.
    if (random.percent(varies_guard ? 75 : 40)) edit_validly(draft, random, spoil_rule);
    if (named_ops && !calls_named_ops(draft.rule)) continue;

    const std::optional<DType> other_type =
        random.percent(6) ? std::optional(similar_type(random, draft.type)) : std::nullopt;
    std::string line = draft.text(name, other_type);
    if (is_rule_text(line)) return line;
  }
}

}  // namespace tenet::fuzz
