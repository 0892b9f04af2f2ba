#pragma once

#include <set>

#include "ir/core/licence.h"
#include "passes/observer.h"
#include "verify/validate/ledger.h"

namespace tenet {

/// The machine type in which an instruction computes with indices.
using IndexTypes = std::function<DType(UOp instruction)>;

/// Checks one compilation. The passes choose, unproved, and it leaves obligations in the ledger about what
/// they chose. It, the Graph and the rules must live until the ledger is settled.
class CompilationValidator final : public Observer {
 public:
  /// Which steps it checks.
  enum Scope : uint8_t { All, Firings, Tensors, Values, Safety, Order };

  /// By default, the index types are those that the renderers use.
  CompilationValidator(Ledger& ledger, Licences licences, Scope scope = All, IndexTypes index_types = nullptr)
      : ledger_(ledger), licences_(licences), scope_(scope), index_types_(std::move(index_types)) {}
  CompilationValidator(const CompilationValidator&) = delete;

  // Firings: the two sides have the same type, sizes and value.
  void rule_fired(const Rule& rule, UOp before, UOp after) override;

  // Tensors: Check::Schedule, and Check::Reduction too where a replacement regroups a reduction.
  void tensor_replaced(std::string_view pass, UOp before, UOp after) override;
  void ranges_applied(UOp sink, const NodeMap& buffer_of, const Nests& program) override;

  // Values: the passes over loop nests, and the loop actions, keep every value that is stored.
  void nests_changed(std::string_view pass, const Nests& before, const Nests& after,
                     const Relocations& relocations) override;
  void calls_made(const Nests& program, const NodeMap& state_of, UOp kernel_graph) override;
  void stages_hoisted(UOp call, UOp state) override;
  void action_applied(UOp before, const Action& action, UOp after) override;

  // Safety: Check::Bounds, Overflow, Coverage and Race.
  void kernel_lowered(UOp kernel, UOp linear, const Target& target) override;

  // Order: Check::Order and Memory.
  void writes_ordered(UOp before, UOp after) override;
  void memory_planned(UOp kernel_graph, const MemoryPlan& plan) override;

 private:
  /// A batch has one solver. All firings of a rule go to the same batch, so that equal ones are decided once.
  static constexpr size_t kBatches = 4;

  bool skips(Scope step) const { return scope_ != All && scope_ != step; }

  Ledger& ledger_;
  Licences licences_;
  Scope scope_;
  IndexTypes index_types_;

  std::unordered_map<const Rule*, size_t> rule_numbers_;
  std::array<std::vector<std::tuple<const Rule*, UOp, UOp>>, kBatches> firings_;
  std::vector<std::tuple<std::string, UOp, UOp>> replacements_;
  std::set<std::pair<UOp, UOp>> seen_actions_;
  std::set<std::pair<UOp, UOp>> seen_lowerings_;
};

}  // namespace tenet
