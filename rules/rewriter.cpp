#include "rules/rewriter.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "ir/build.h"
#include "ir/typing.h"
#include "rules/matcher.h"

namespace tenet {
namespace {

constexpr size_t kTypeCount = static_cast<size_t>(DType::Void) + 1;

/// One call may fire this often, and this much more for each node of its input.
constexpr size_t kBaseFirings = 100'000;
constexpr size_t kFiringsPerNode = 200;
/// How many of the last firings are searched for the rules to blame when that is not enough.
constexpr size_t kFiringsBlamed = 100;

/// Whether nodes of this op are values, rather than places or effects.
bool gives_value(Op op) { return op == Op::Load || (op <= Op::Fold && op != Op::Buffer); }

bool can_be_root(const Term& pattern, const RuleInstance& instance, Op op) {
  switch (pattern.kind) {
    case Term::Kind::Literal: return op == Op::Const;
    case Term::Kind::Reduction: return op == Op::Fold;
    case Term::Kind::Variable:
      return instance.variables[pattern.variable].kind == Variable::Kind::Constant ? op == Op::Const
                                                                                   : gives_value(op);
    default: return op == pattern.op;
  }
}

/// The language accumulates half floats in f32 and a Fold does not, so the two are different things.
bool accumulates_halves(const Term& term) {
  const bool rounds = term.kind == Term::Kind::Reduction && is_half(term.dtype) &&
                      !is_associative(combiner(term.reduction), term.dtype);
  return rounds || std::ranges::any_of(term.operands, accumulates_halves);
}

/// Whether a source is there for its value or its effect, and so may be replaced.
bool is_rewritable(UOp node, size_t position) {
  if (node.op() == Op::Call) return position > 0;
  if (node.op() == Op::After) return node[position].op() != Op::Range;
  return position < node.operands().size();
}

}  // namespace

struct RuleSet::Index {
  struct Entry {
    const Rule* rule;
    const RuleInstance* instance;
  };

  /// By the op and the type of the pattern's root.
  std::array<std::array<std::vector<Entry>, kTypeCount>, kOpCount> entries;
};

RuleSet::RuleSet(std::span<const Rule* const> rules, Licences granted) {
  auto index = std::make_unique<Index>();
  for (const Rule* rule : rules) {
    if (!granted.covers(rule->needs())) continue;
    for (const RuleInstance& instance : rule->instances()) {
      if (accumulates_halves(instance.pattern) || accumulates_halves(instance.result)) continue;
      for (size_t op = 0; op < kOpCount; ++op) {
        if (!can_be_root(instance.pattern, instance, static_cast<Op>(op))) continue;
        index->entries[op][static_cast<size_t>(instance.pattern.dtype)].push_back({rule, &instance});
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
    UOp replacement;
    const Rule* fired = nullptr;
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
    input_size = graph->size();
    firings_left = kBaseFirings;

    if (!progress_of(root).final) open(root);
    while (!stack.empty()) advance(stack.back());
    return progress_of(root).final;
  }

  Progress& progress_of(UOp node) {
    if (node.id() >= progress.size()) progress.resize(graph->size() + graph->size() / 4);
    return progress[node.id()];
  }

  void open(UOp node) {
    if (std::exchange(progress_of(node).is_open, true)) {
      fail_restless({std::ranges::find(stack, node, &Frame::node), stack.end()});
    }
    if (node.id() < input_size) firings_left += kFiringsPerNode;
    stack.push_back({node});
  }

  /// Takes the top frame as far as it can go without opening another.
  void advance(Frame& frame) {
    const UOp node = frame.node;
    if (!frame.replacement) {
      for (size_t& position = frame.next_source; position < node.sources().size(); ++position) {
        if (is_rewritable(node, position) && !progress_of(node[position]).final) return open(node[position]);
      }
      frame.replacement = with_final_sources(node);
      if (frame.replacement == node) frame.replacement = step(frame);
    }
    const UOp final = frame.replacement == node ? node : progress_of(frame.replacement).final;
    if (!final) return open(frame.replacement);
    progress_of(node) = {.final = final};
    stack.pop_back();
  }

  UOp with_final_sources(UOp node) {
    sources.assign(node.sources().begin(), node.sources().end());
    for (size_t position = 0; position < sources.size(); ++position) {
      if (is_rewritable(node, position)) sources[position] = progress_of(sources[position]).final;
    }
    return node.with_sources(sources);
  }

  /// What folding or the first rule that fires makes of the frame's node; else the node itself.
  UOp step(Frame& frame) {
    const UOp node = frame.node;
    try {
      if (has_flag(node.op(), Elementwise)) {
        if (const UOp value = folded(node.op(), node.dtype(), node.sources()))
          return broadcast_to(value, node.shape());
      }
      for (const auto& [rule, instance] :
           rules.entries[static_cast<size_t>(node.op())][static_cast<size_t>(node.dtype())]) {
        const UOp result =
            profile != nullptr ? timed_attempt(*rule, *instance, node) : attempt(*rule, *instance, node);
        if (!result) continue;
        frame.fired = rule;
        if (firings_left-- == 0) fail_restless(last_firings());
        if (listener) listener(*rule, node, result);
        return result;
      }
    } catch (const IndexOverflow&) {
      return node;  // later rules may count on this step having been taken, so none is tried
    }
    return node;
  }

  UOp timed_attempt(const Rule& rule, const RuleInstance& instance, UOp node) {
    RuleCost& cost = (*profile)[&rule];
    ++cost.attempts;
    const auto start = std::chrono::steady_clock::now();
    const UOp result = attempt(rule, instance, node);
    cost.time += std::chrono::steady_clock::now() - start;
    if (result) ++cost.firings;
    return result;
  }

  /// A proved rule never fails here, but the rewriter can be given one that is not.
  UOp attempt(const Rule& rule, const RuleInstance& instance, UOp node) {
    try {
      const UOp result = matcher.apply(instance, node);
      if (result && result.shape() != node.shape())
        fail("it turns {} into {}", type_of(node), type_of(result));
      return result;
    } catch (const IndexOverflow&) {
      throw;
    } catch (const InputError& error) {
      fail_at(rule.where(), "`{}` gave an ill-formed result: {}", rule.name(), error.what());
    }
  }

  std::span<const Frame> last_firings() const {
    size_t count = 0;
    for (size_t firings = 0; count < stack.size() && firings < kFiringsBlamed; ++count) {
      firings += stack[stack.size() - 1 - count].fired != nullptr ? 1 : 0;
    }
    return std::span(stack).last(count);
  }

  /// At least one of the frames has fired a rule.
  [[noreturn]] static void fail_restless(std::span<const Frame> frames) {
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
  std::vector<Frame> stack;
  UOps sources;
  size_t input_size = 0;
  size_t firings_left = 0;
};

Rewriter::Rewriter(const RuleSet& rules, FiringListener listener, Profile* profile)
    : state_(new State{.rules = *rules.index_, .listener = std::move(listener), .profile = profile}) {}

Rewriter::~Rewriter() = default;

UOp Rewriter::rewrite(UOp root) { return state_->run(root); }

}  // namespace tenet
