#pragma once

// What happened in one compilation, as text. It refers to no Graph.

#include <deque>
#include <map>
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

/// One pass or loop action, with the rules that fired in it and after it.
struct Step {
  std::string name;
  size_t part = 0;               ///< a program on several devices is compiled in parts
  std::optional<size_t> kernel;  ///< none for a step of the whole program
  std::optional<TextId> text;    ///< its result, if it makes one
  size_t nodes = 0;
  std::optional<std::string> dot;
  std::map<uint32_t, TextId> calls;  ///< the kernel of each Call, by the node's id
  cli::Json validation;              ///< the obligations that it added, or null
};

struct Rewrite {
  size_t rule;
  size_t step;
  TextId before;
  TextId after;
  TextId legend;
};

struct Kernel {
  std::string name = "unfinished";
  std::vector<std::string> actions;
  std::optional<TextId> source;
  std::string launch;
  double operations = 0;
  int64_t bytes = 0;
  int calls = 0;                  ///< in one run
  std::optional<double> seconds;  ///< of those calls together
};

struct UsedRule {
  const Rule* rule;
  int64_t uses = 0;  ///< its rewrites, or how often a pass applied it
};

struct Trace {
  Texts texts;
  std::vector<Step> steps;
  std::vector<Rewrite> rewrites;
  std::vector<Kernel> kernels;
  std::vector<UsedRule> rules;
};

}  // namespace tenet::viewer
