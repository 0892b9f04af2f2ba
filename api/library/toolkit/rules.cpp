#include "api/library/toolkit/rules.h"

#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "api/library/toolkit/proofs.h"
#include "rules/engine/directed.h"
#include "rules/engine/shipped.h"
#include "support/process.h"
#include "support/suggest.h"

namespace tenet::api {
namespace {

struct ParsedRules {
  std::vector<Rule> rules;
  /// What is linted: the whole files that these were selected from, or none for the shipped rules.
  std::shared_ptr<const std::vector<Rule>> linted;
  ForkSafeMutex mutex;  ///< guards the rest
  std::optional<std::vector<Judgement>> judgements;
  std::optional<std::vector<Rule>> usable;  ///< set once, since compilations point into it
};

ParsedRules& parsed_in(const Rules& rules) { return *static_cast<ParsedRules*>(Access::held(rules).get()); }

/// The lints are about Tenet's rewriter, so imported rules get none.
Rules users_rules(std::vector<Rule> rules) {
  auto linted = std::make_shared<std::vector<Rule>>();
  std::ranges::copy_if(rules, std::back_inserter(*linted),
                       [](const Rule& rule) { return rule.translation() == nullptr; });
  return Access::holding<Rules>(std::make_shared<ParsedRules>(std::move(rules), std::move(linted)));
}

const char* full_name(const Rule& rule) { return rule.name().c_str(); }
const char* short_name(const Rule& rule) { return full_name(rule) + table_of(rule).size() + 1; }

std::string suggestion_for(const std::string& glob, std::span<const Rule* const> rules) {
  std::vector<std::string> names;
  for (const Rule* rule : rules) {
    names.insert(names.end(), {rule->name(), short_name(*rule), fmt::format("{}.*", table_of(*rule))});
    if (table_of(*rule) == glob) return fmt::format("; did you mean `{}`?", names.back());
  }
  return did_you_mean(glob, std::vector<std::string_view>(names.begin(), names.end()));
}

/// A glob that matches no full name is tried on the names without their tables. An error names `flag`.
std::vector<const Rule*> rules_matching(std::span<const std::string> globs, std::vector<const Rule*> rules,
                                        std::string_view flag) {
  std::set<const Rule*> matched;
  for (const std::string& glob : globs) {
    const auto match_by = [&](const char* (*name)(const Rule&)) {
      bool any = false;
      for (const Rule* rule : rules) {
        if (fnmatch(glob.c_str(), name(*rule), 0) != 0) continue;
        matched.insert(rule);
        any = true;
      }
      return any;
    };
    if (!match_by(full_name) && !match_by(short_name))
      fail("{}: no rule matches `{}`{}", flag, glob, suggestion_for(glob, rules));
  }
  std::erase_if(rules, [&](const Rule* rule) { return !matched.contains(rule); });
  return rules;
}

tenet::ProverOptions limits_of(const ProverOptions& options) {
  if (!(options.timeout > 0)) refuse("the timeout must be a positive number of seconds");
  const std::optional<std::string> cvc5 = options.recheck ? find_program("cvc5") : "";
  if (!cvc5) fail<tenet::MissingError>("a second opinion needs `cvc5`, which is not on the PATH");
  return {.timeout = options.timeout,
          .cache_directory = options.cache_directory,
          .export_directory = options.smt_lib,
          .second_solver = *cvc5,
          .threads = options.jobs,
          .stop = options.stop};
}

void check_names_differ(std::span<const Rule> rules) {
  std::set<std::string_view> names;
  for (const Rule& rule : rules) {
    if (names.insert(rule.name()).second) continue;
    fail_at(rule.where(), "another file has a rule `{}`, and --smt-lib names its scripts by rule",
            rule.name());
  }
}

}  // namespace

Rules rules_of(std::vector<Rule> rules) {
  return Access::holding<Rules>(std::make_shared<ParsedRules>(std::move(rules)));
}

std::span<const Rule> proved(const std::optional<Rules>& rules) {
  if (!rules) return {};
  ParsedRules& parsed = parsed_in(*rules);
  const std::scoped_lock lock(parsed.mutex);
  if (parsed.usable) return *parsed.usable;
  check_all_can_be_applied(parsed.rules);
  if (!parsed.judgements)
    parsed.judgements = with_solver([&] { return prove_rules(parsed.rules, limits_of({})); });
  std::vector<Rule> usable;
  std::vector<Proof> proofs;
  std::string failures;
  for (const Rule& rule : parsed.rules) {
    const Judgement& judgement = (*parsed.judgements)[proofs.size()];
    if (proofs.emplace_back(proof_of(rule, judgement)).verdict > Verdict::Bounded) {
      failures += proofs.back().text;
    } else {
      usable.push_back(fit_for_use(rule, judgement));
    }
  }
  if (failures.empty()) return parsed.usable.emplace(std::move(usable));
  throw UnprovedError(fmt::format("only proved rules can be used\n{}{}", failures, summary_of(proofs)),
                      std::ranges::max_element(proofs, {}, &Proof::verdict)->verdict);
}

std::vector<const Rule*> rules_to_disable(std::span<const std::string> globs, std::span<const Rule> own) {
  if (globs.empty()) return {};
  std::vector<const Rule*> rules = addresses_of(own);
  for (const std::span<const Rule> shipped : {shipped_rules(), neighbour_rules(), graph_rules()})
    std::ranges::copy(addresses_of(shipped), std::back_inserter(rules));
  return rules_matching(globs, std::move(rules), "--disable");
}

Rules Rules::parse(std::string text, std::string name) {
  return for_caller([&] { return users_rules(rules_in({std::move(name), std::move(text)})); });
}

Rules Rules::load(const std::string& path) { return load_all({path}); }

Rules Rules::load_all(const std::vector<std::string>& paths) { return load_all(paths, {}); }

Rules Rules::load_all(const std::vector<std::string>& paths, const std::vector<std::string>& preludes) {
  return for_caller([&] { return users_rules(read_rules(paths, preludes)); });
}

Rules Rules::load_isle(const std::string& folder, const std::vector<std::string>& preludes) {
  return for_caller([&] { return users_rules(read_isle(folder, preludes)); });
}

std::string Rules::translation() const {
  return for_caller([&] { return translation_of(parsed_in(*this).rules); });
}

Rules Rules::shipped() {
  return for_caller([] { return rules_of(every_shipped_rule()); });
}

size_t Rules::size() const { return parsed_in(*this).rules.size(); }

Rules Rules::select(const std::vector<std::string>& globs, Shard shard) const {
  check_shard(shard);
  if (globs.empty() && shard.count == 1) return *this;
  return for_caller([&] {
    const ParsedRules& parsed = parsed_in(*this);
    std::vector<const Rule*> named = addresses_of(parsed.rules);
    if (!globs.empty()) named = rules_matching(globs, named, "--only");
    std::vector<Rule> chosen;
    for (size_t at = shard.index; at < named.size(); at += shard.count) chosen.push_back(*named[at]);
    return Access::holding<Rules>(std::make_shared<ParsedRules>(std::move(chosen), parsed.linted));
  });
}

std::vector<Proof> Rules::prove(const ProverOptions& options) const {
  ParsedRules& parsed = parsed_in(*this);
  std::vector<Proof> proofs;
  const auto note = [&](const Rule& rule, const Judgement& judgement) {
    tell(options.on_proof, proofs.emplace_back(proof_of(rule, judgement)));
  };
  return for_caller([&] {
    if (!options.smt_lib.empty()) check_names_differ(parsed.rules);
    std::vector<Judgement> judgements =
        with_solver([&] { return prove_rules(parsed.rules, limits_of(options), note); });
    throw_if_stopped(options.stop);
    for (Proof& proof : proofs) proof.warnings.resize(options.lints ? proof.warnings.size() : 0);
    if (options.lints && parsed.linted) add_warnings(*parsed.linted, parsed.rules, proofs);
    const std::scoped_lock lock(parsed.mutex);
    parsed.judgements = std::move(judgements);
    return std::move(proofs);
  });
}

std::vector<Inference> Rules::infer(const ProverOptions& options) const {
  std::vector<Inference> inferences;
  const auto note = [&](const Rule& rule, const tenet::Inference& found) {
    tell(options.on_proof, inferences.emplace_back(inference_of(rule, found)).proof);
  };
  with_solver([&] {
    tenet::ProverOptions limits = limits_of(options);
    limits.export_directory.clear();
    limits.second_solver.clear();
    infer_guards(parsed_in(*this).rules, limits, note);
  });
  throw_if_stopped(options.stop);
  return inferences;
}

}  // namespace tenet::api
