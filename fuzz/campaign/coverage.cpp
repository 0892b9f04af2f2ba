#include "fuzz/campaign/coverage.h"

#include <algorithm>

#include "backends/driver/backend.h"
#include "rules/engine/shipped.h"

namespace tenet::fuzz {
namespace {

std::vector<Goal> listed_goals() {
  std::vector<Goal> goals;
  for (const Rule& rule : shipped_rules())
    goals.push_back({.kind = Goal::Kind::Rule, .name = rule.name(), .rule = &rule});
  for (const std::string_view name : kActionNames) goals.push_back({Goal::Kind::Action, std::string(name)});
  for (const OpInfo& row : op_table()) {
    for (const DType type : kMachineTypes) {
      const bool exists = has_flag(row.op, Elementwise)
                              ? accepts(row.op, type)
                              : row.arity != 0 && is_tensor_op(row.op) && !has_flag(row.op, Annotation);
      if (exists && row.op != Op::Let && (row.op != Op::Measure || type == DType::I64))
        goals.push_back({Goal::Kind::Op, fmt::format("{} {}", row.name, type), row.op, type});
    }
  }
  for (const std::span<const Rule> rules : {gradient_rules(), sharding_rules(), schedule_rules()}) {
    for (const Rule& rule : rules)
      goals.push_back({.kind = Goal::Kind::Rule, .name = rule.name(), .rule = &rule});
  }
  return goals;
}

}  // namespace

std::span<const Goal> all_goals() {
  static const std::vector<Goal> kGoals = listed_goals();
  return kGoals;
}

std::set<size_t> op_goals_of(UOp sink) {
  std::set<std::pair<Op, DType>> used;
  for (const UOp node : toposort(sink))
    used.emplace(node.op(), has_flag(node.op(), Elementwise) ? node.sources().back().dtype() : node.dtype());
  std::set<size_t> reached;
  for (size_t position = 0; const Goal& goal : all_goals()) {
    if (goal.kind == Goal::Kind::Op && used.contains({goal.op, goal.dtype})) reached.insert(position);
    ++position;
  }
  return reached;
}

bool is_reachable(const Goal& goal, const CompileOptions& options, const Target& target) {
  if (goal.kind == Goal::Kind::Op) return true;
  if (options.backend == kEvaluator) return false;
  const Licences licences = granted_by(options.math);
  if (goal.rule != nullptr)
    return !goal.rule->instances()[0].is_directed &&
           may_fire(*goal.rule,
                    {.target = target, .licences = licences, .disabled_rules = options.disabled_rules});
  const auto* name = std::ranges::find(kActionNames, goal.name);
  return is_offered(static_cast<Action::Kind>(name - kActionNames.begin()), target, licences);
}

void GoalRecorder::rule_fired(const Rule& rule, UOp /*before*/, UOp /*after*/) {
  const std::span<const Rule> shipped = shipped_rules();
  if (!std::less()(&rule, shipped.data()) && std::less()(&rule, shipped.data() + shipped.size()))
    reached_.insert(&rule - shipped.data());
}

void GoalRecorder::rule_applied(const Rule& rule) {
  reached_.insert(std::ranges::find(all_goals(), &rule, &Goal::rule) - all_goals().begin());
}

void GoalRecorder::action_applied(UOp /*before*/, const Action& action, UOp /*after*/) {
  reached_.insert(shipped_rules().size() + static_cast<size_t>(action.kind));
}

}  // namespace tenet::fuzz
