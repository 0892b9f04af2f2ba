#include "rules/engine/rewriter.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <deque>
#include <unordered_set>
#include <utility>

#include "ir/analysis/spec.h"
#include "ir/core/build.h"
#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"
#include "rules/engine/matcher.h"
#include "rules/engine/sieve.h"
#include "rules/language/subterms.h"

namespace tenet {
namespace {

/// One call may fire this often, and this much more for each node of its input.
constexpr size_t kBaseFirings = 100'000;
constexpr size_t kFiringsPerNode = 200;

/// Whether nodes of this op are values, rather than places or effects.
bool gives_value(Op op) {
  using enum Op;
  return (is_tensor_op(op) && op != Call && op != Scan) || op == Range || op == Thread || op == Fold ||
         op == Load;
}

bool can_be_root(const Term& pattern, const RuleInstance& instance, Op op) {
  switch (pattern.kind) {
    case Term::Kind::Literal: return op == Op::Const;
    case Term::Kind::Fold: return op == Op::Fold;
    case Term::Kind::Reduce: return op == Op::Reduce;
    case Term::Kind::Variable:
      return instance.variables[pattern.variable].kind == Variable::Kind::Constant ? op == Op::Const
                                                                                   : gives_value(op);
    default: return op == pattern.op;
  }
}

/// Whether a source is there for its value or its effect, and so may be replaced.
inline bool is_rewritable(UOp node, size_t position) {
  if (node.op() >= Op::Call && node.op() <= Op::Branch) return node[position].op() != Op::Sink;
  if (node.op() == Op::After) return node[position].op() != Op::Range;
  return position < node.operands().size();
}

}  // namespace

bool is_granted(const Rule& rule, Licences granted) {
  // No proof shows that a rescaled sum stays finite, and only fast math disregards that.
  return granted.covers(rule.needs()) &&
         (!rule.needs().has(Licence::Rescale) || granted.has(Licence::Reassoc));
}

struct RuleSet::Index {
  struct Entry {
    Features asked;
    const Rule* rule;
    const MatchPlan* plan;
  };

  Sieve sieve;
  std::deque<MatchPlan> plans;
  /// By the op and the type of the pattern's root.
  std::array<std::array<std::vector<Entry>, kTypeCount>, kOpCount> entries;
};

RuleSet::RuleSet(std::span<const Rule* const> rules, Licences granted) {
  auto index = std::make_unique<Index>();
  for (const Rule* rule : rules) {
    if (!is_granted(*rule, granted) || rule->output_count() > 1) continue;
    for (const RuleInstance& instance : rule->instances()) {
      if (instance.is_directed || instance.is_for_proof || accumulates_halves(instance)) continue;
      const Outline outline = index->sieve.add(instance);
      const MatchPlan& plan = index->plans.emplace_back(*rule, instance);
      for (size_t op = 0; op < kOpCount; ++op) {
        if (!can_be_root(instance.pattern, instance, static_cast<Op>(op))) continue;
        index->entries[op][static_cast<size_t>(instance.pattern.dtype)].push_back(
            {features_asked(outline, static_cast<Op>(op)), rule, &plan});
      }
    }
  }
  index_ = std::move(index);
}

RuleSet::RuleSet(RuleSet&&) noexcept = default;
RuleSet::~RuleSet() = default;

struct Rewriter::State {
  /// A node on its way to its final form: first its sources get there, then whatever replaces it does.
  struct Frame {
    UOp node;
    size_t next_source = 0;
    bool has_new_sources = false;
    UOp replacement;
    const Rule* fired = nullptr;
    size_t fired_at = 0;  ///< how many firings came before
  };

  struct Progress {
    UOp final;
    bool is_open = false;  ///< on the stack
  };

  UOp run(UOp root) {
    if (graph != nullptr && graph != &root.graph()) fail<InternalError>("a Rewriter serves one Graph");
    graph = &root.graph();
    // An earlier call may have thrown.
    for (const Frame& frame : stack) progress_of(frame.node).is_open = false;
    stack.clear();
    stack.reserve(32);
    input_size = graph->size();
    firings = 0;
    budget = kBaseFirings;

    make_room(root);
    if (!progress_of(root).final) open(root);
    while (!stack.empty()) advance(stack.back());
    return progress_of(root).final;
  }

  Progress& progress_of(UOp node) { return progress[node.id()]; }

  /// For `node` and all that is older.
  void make_room(UOp node) {
    if (node.id() < progress.size()) return;
    progress.resize(graph->size() + std::max<size_t>(graph->size() / 2, 64));
    marks.resize(progress.size());
  }

  void open(UOp node) {
    if (std::exchange(progress_of(node).is_open, true)) {
      fail_nonterminating({std::ranges::find(stack, node, &Frame::node), stack.end()});
    }
    if (node.id() < input_size) budget += kFiringsPerNode;
    stack.push_back({node});
  }

  /// Takes the top frame as far as it can go without opening another.
  void advance(Frame& frame) {
    const UOp node = frame.node;
    if (!frame.replacement) {
      for (size_t& position = frame.next_source; position < node.sources().size(); ++position) {
        if (!is_rewritable(node, position)) continue;
        const UOp final = progress_of(node[position]).final;
        if (!final) return open(node[position]);
        frame.has_new_sources |= final != node[position];
      }
      frame.replacement = frame.has_new_sources ? with_final_sources(node) : step(frame);

      make_room(frame.replacement);
    }
    const UOp final = frame.replacement == node ? node : progress_of(frame.replacement).final;
    if (!final) return open(frame.replacement);
    progress_of(node) = {.final = final};
    if (!protected_nodes.empty() && protected_nodes.contains(node)) protected_nodes.insert(final);
    stack.pop_back();
  }

  UOp with_final_sources(UOp node) {
    llvm::SmallVector<UOp, 8> sources;
    for (size_t position = 0; position < node.sources().size(); ++position) {
      sources.push_back(is_rewritable(node, position) ? progress_of(node[position]).final : node[position]);
    }
    return node.with_sources(sources);
  }

  /// What folding or the first rule that fires makes of the frame's node; else the node itself.
  UOp step(Frame& frame) {
    const UOp node = frame.node;
    const Features features = rules.sieve.mark(node, marks);
    try {
      if (!node.sources().empty() && constant_behind(node[0]) && has_flag(node.op(), Elementwise)) {
        if (const UOp value = folded(node.op(), node.dtype(), node.sources()))
          return node.shape().empty() ? value : broadcast_to_sizes(value, node.sizes());
      }
      for (const auto& [asked, rule, plan] :
           rules.entries[static_cast<size_t>(node.op())][static_cast<size_t>(node.dtype())]) {
        if (!features.covers(asked)) continue;
        const UOp result =
            profile != nullptr ? timed_attempt(*rule, *plan, node) : attempt(*rule, *plan, node);
        if (!result) continue;
        frame.fired = rule;
        frame.fired_at = firings;
        if (firings++ == budget) fail_nonterminating(lasting_frames());
        if (listener) listener(*rule, node, result);
        return result;
      }
    } catch (const IndexOverflow&) {
      return node;  // later rules may count on this step having been taken, so none is tried
    }
    return node;
  }

  UOp timed_attempt(const Rule& rule, const MatchPlan& plan, UOp node) {
    RuleCost& cost = (*profile)[&rule];
    ++cost.attempts;
    const auto start = std::chrono::steady_clock::now();
    const UOp result = attempt(rule, plan, node);
    cost.time += std::chrono::steady_clock::now() - start;
    if (result) ++cost.firings;
    return result;
  }

  /// A proved rule never fails here, but the rewriter can be given one that is not.
  UOp attempt(const Rule& rule, const MatchPlan& plan, UOp node) {
    try {
      UOp result;
      matcher.find(plan, subject_for(plan.rule->pattern, node), [&](const Match& match) {
        if (protected_nodes.empty() || !reaches_protected(match, node)) result = replacement_for(node, match);
        return static_cast<bool>(result);
      });
      return result;
    } catch (const IndexOverflow&) {
      throw;
    } catch (const InputError& error) {
      fail_at(rule.where(), "`{}` gave an ill-formed result: {}", rule.name(), error.what());
    }
  }

  bool reaches_protected(const Match& match, UOp root) const {
    const std::span bindings = std::span(match.bindings).first(match.rule->variables.size());
    const auto is_in_pattern = [&](UOp node) {
      return std::ranges::count(bindings, node, &Binding::node) == 0;
    };
    return std::ranges::any_of(toposort(root.sources(), is_in_pattern),
                               [&](UOp node) { return protected_nodes.contains(node); });
  }

  /// The frames of a cycle that grows, and so never meets a node twice. Its firings stay open. Those that led
  /// into it came early, and those that only tidy up after it are either closed or recent.
  std::vector<Frame> lasting_frames() const {
    const size_t start = std::ranges::find_if(stack, &Frame::fired)->fired_at;
    const size_t length = firings - start;
    std::unordered_set<const Rule*> lasting;
    for (const Frame& frame : stack) {
      if (frame.fired != nullptr && frame.fired_at - start >= length / 8 &&
          frame.fired_at - start <= length / 2)
        lasting.insert(frame.fired);
    }
    std::vector<Frame> frames = stack;
    if (!lasting.empty())
      std::erase_if(frames, [&](const Frame& frame) { return !lasting.contains(frame.fired); });
    return frames;
  }

  /// At least one of the frames has fired a rule.
  [[noreturn]] static void fail_nonterminating(std::span<const Frame> frames) {
    std::vector<const Rule*> blamed;
    std::vector<std::string_view> names;
    for (const Frame& frame : frames) {
      if (frame.fired == nullptr || std::ranges::count(blamed, frame.fired) != 0) continue;
      blamed.push_back(frame.fired);
      names.emplace_back(frame.fired->name());
    }
    fail_at(blamed.at(0)->where(), "rewriting does not come to rest; these rules keep firing: {}",
            fmt::join(names, ", "));
  }

  const RuleSet::Index& rules;
  FiringListener listener;
  Profile* profile;
  Matcher matcher;
  const Graph* graph = nullptr;
  std::vector<Progress> progress;  ///< by node id
  std::vector<Marks> marks;        ///< by node id, of the nodes whose sources are final
  std::vector<Frame> stack;
  std::unordered_set<UOp> protected_nodes;
  size_t input_size = 0;
  size_t firings = 0;
  size_t budget = 0;
};

Rewriter::Rewriter(const RuleSet& rules, FiringListener listener, Profile* profile)
    : state_(new State{.rules = *rules.index_, .listener = std::move(listener), .profile = profile}) {}

Rewriter::~Rewriter() = default;

void Rewriter::protect(std::span<const UOp> nodes) {
  state_->protected_nodes.insert(nodes.begin(), nodes.end());
}

UOp Rewriter::rewrite(UOp root) { return state_->run(root); }

}  // namespace tenet
