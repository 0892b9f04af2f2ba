#include "api/library/toolkit/rules.h"

#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "api/library/toolkit/proofs.h"
#include "rules/engine/directed.h"
#include "rules/engine/shipped.h"
#include "support/suggest.h"
#include "support/text_file.h"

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

std::vector<Rule> rules_in(SourceFile file) {
  const std::string name = file.name;
  std::vector<Rule> rules = parse_rules(std::move(file));
  if (rules.empty()) fail("{}: it holds no rules", name);
  return rules;
}

Rules users_rules(const std::vector<Rule>& rules) {
  return Access::holding<Rules>(
      std::make_shared<ParsedRules>(rules, std::make_shared<std::vector<Rule>>(rules)));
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
  return {.timeout = options.timeout,
          .cache_directory = options.cache_directory,
          .export_directory = options.smt_lib,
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

std::vector<Rule> read_rules(std::span<const std::string> paths) {
  std::vector<Rule> rules;
  std::vector<std::string> errors;
  for (const std::string& path : paths) {
    try {
      std::ranges::move(rules_in(read_rules_file(path)), std::back_inserter(rules));
    } catch (const tenet::InputError& error) {
      errors.emplace_back(error.what());
    }
  }
  if (!errors.empty()) fail("{}", fmt::join(errors, "\n"));
  return rules;
}

std::span<const Rule> proved(const std::optional<Rules>& rules) {
  if (!rules) return {};
  ParsedRules& parsed = parsed_in(*rules);
  const std::scoped_lock lock(parsed.mutex);
  if (parsed.usable) return *parsed.usable;
  check_none_is_directed(parsed.rules);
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

Rules Rules::load_all(const std::vector<std::string>& paths) {
  return for_caller([&] { return users_rules(read_rules(paths)); });
}

Rules Rules::shipped() {
  return for_caller([] { return rules_of(every_shipped_rule()); });
}

size_t Rules::size() const { return parsed_in(*this).rules.size(); }

Rules Rules::select(const std::vector<std::string>& globs, Shard shard) const {
  check_shard(shard);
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
    infer_guards(parsed_in(*this).rules, limits, note);
  });
  throw_if_stopped(options.stop);
  return inferences;
}

}  // namespace tenet::api
