#pragma once

// What happened in one compilation, as text. It refers to no Graph.

#include <deque>
#include <optional>
#include <unordered_map>

#include "api/cli/reports/json.h"
#include "rules/language/rule.h"

namespace tenet::viewer {

using TextId = size_t;

/// Keeps each text once, since most passes leave most kernels alone.
class Texts {
 public:
  TextId add(std::string text) {
    if (const auto found = ids_.find(text); found != ids_.end()) return found->second;
    const TextId id = texts_.size();
    ids_.emplace(texts_.emplace_back(std::move(text)), id);
    return id;
  }
  const std::deque<std::string>& all() const { return texts_; }

 private:
  std::deque<std::string> texts_;
  std::unordered_map<std::string_view, TextId> ids_;
};

struct UsedRule {
  const Rule* rule;
  int64_t uses = 0;  ///< its rewrites, or how often a pass applied it
};

/// The lists are JSON, as page/main.js reads it. Their entries name each other, and texts, by position.
struct Trace {
  Texts texts;
  std::vector<cli::Json>
      steps;  ///< each is a pass or a loop action, with the rules that fired in it and after it
  std::vector<cli::Json> rewrites;
  std::vector<cli::Json> kernels;
  std::vector<UsedRule> rules;
};

}  // namespace tenet::viewer
