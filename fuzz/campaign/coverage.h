#pragma once

// What a campaign can reach, and how a case is seen to reach it.

#include <set>

#include "backends/driver/engine.h"
#include "passes/observer.h"
#include "passes/opt/actions.h"

namespace tenet::fuzz {

/// An op at a type, a kind of loop action, or a shipped rule.
struct Goal {
  enum class Kind : uint8_t { Op, Action, Rule };

  Kind kind;
  std::string name;  ///< as in "add f32", "split" or "algebra.add_zero"
  Op op = Op::Const;
  DType dtype = DType::Void;  ///< of the op's last operand, or of a tensor that it moves or makes
  const Rule* rule = nullptr;
};

/// Every goal. Code refers to one by its position here.
std::span<const Goal> all_goals();

/// The goals of Kind::Op that a tensor program reaches.
std::set<size_t> op_goals_of(UOp sink);

/// Whether a compilation for one device, with these options and this target, can reach it.
bool is_reachable(const Goal& goal, const CompileOptions& options, const Target& target);

/// Notes the goals that the passes reach.
class GoalRecorder final : public Observer {
 public:
  const std::set<size_t>& reached() const { return reached_; }

  void rule_fired(const Rule& rule, UOp before, UOp after) override;
  void rule_applied(const Rule& rule) override;
  void action_applied(UOp before, const Action& action, UOp after) override;

 private:
  std::set<size_t> reached_;
};

}  // namespace tenet::fuzz
