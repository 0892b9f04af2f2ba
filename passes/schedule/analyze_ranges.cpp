// Walks from the results to the inputs, noting at which indices each tensor is wanted. One that is wanted
// at one set of indices, no more often than it has elements, is fused into its user.

#include <algorithm>
#include <map>
#include <ranges>

#include "ir/core/traverse.h"
#include "passes/fusion/registry.h"
#include "passes/schedule/index_maps.h"
#include "passes/schedule/passes.h"

namespace tenet {
namespace {

/// The most ops that a tensor made of scalars and iotas may take and still be recomputed at every use.
constexpr int kLargestFormula = 16;

/// A chain of reshapes and permutes nests divisions, which past this many nodes cost more than a copy.
constexpr size_t kLargestIndex = 64;

/// A pad may have a tensor computed at this many times its size before a buffer is cheaper.
constexpr double kMostWaste = 1.125;

/// LLVM's time grows faster than a kernel's length. A transcendental op counts as many.
constexpr int kLargestKernel = 512;
constexpr int kTranscendentalOps = 16;

/// Where a tensor is wanted.
struct Site {
  UOp kernel;  ///< the buffered tensor whose loops it would be computed in
  double trips = 1;
  bool in_reduction = false;
};

/// Keyed by the kernel, then the indices.
using Uses = std::map<UOps, Site>;

NodeSet find_formulas(const UOps& order) {
  NodeSet formulas;
  std::unordered_map<UOp, int> sizes;
  for (const UOp node : order) {
    const Op op = node.op();
    const bool is_scalar = node.sources().empty() && element_count(node.shape()) == 1;
    const bool cheap = is_scalar || op == Op::Iota || op == Op::Pad ||
                       (has_flag(op, Elementwise) && !has_flag(op, Transcendental));
    int size = has_flag(op, View) ? 0 : cheap ? 1 : kLargestFormula + 1;
    for (const UOp source : node.sources()) size += sizes.at(source);
    sizes[node] = std::min(size, kLargestFormula + 1);
    if (size <= kLargestFormula) formulas.insert(node);
  }
  return formulas;
}

/// Masks that hold at one position of an iota. A sum over one collapses to a single term, but only if the
/// comparison stays in sight, so they are recomputed at every use.
NodeSet find_one_hots(const UOps& order, const NodeSet& formulas, Licences licences) {
  // Otherwise the zeros must still be multiplied, and a buffer of them makes for a faster contraction.
  const bool floats_collapse = licences.covers({Licence::NoNans, Licence::NoSignedZeros});
  NodeSet positions;
  NodeSet one_hots;
  for (const UOp node : order) {
    const auto any_source_in = [&](const NodeSet& set) {
      return std::ranges::any_of(node.sources(), [&](UOp source) { return set.contains(source); });
    };
    const Op op = node.op();
    if (op == Op::Iota || (formulas.contains(node) && any_source_in(positions))) positions.insert(node);
    const bool compares = (op == Op::Eq || op == Op::Ne) && any_source_in(positions);
    const bool converts = op == Op::Cast && (!is_float(node.dtype()) || floats_collapse);
    if (compares || ((converts || has_flag(op, View)) && any_source_in(one_hots))) one_hots.insert(node);
  }
  return one_hots;
}

class RangeAnalysis {
 public:
  RangeAnalysis(UOp sink, PassContext& context) : context_(context), ids_(sink.graph()) {
    for (size_t i = 0; i < sink.sources().size(); ++i) {
      if (!is_unchanged_state(sink, i)) buffered_.insert(sink[i]);
    }
    const UOps order = toposort(sink.sources());
    formulas_ = find_formulas(order);
    one_hots_ = find_one_hots(order, formulas_, context.licences());
    for (const UOp node : std::views::reverse(order)) visit(node);
  }

  NodeSet take() { return std::move(buffered_); }

 private:
  void visit(UOp node) {
    const Uses uses = std::move(uses_[node]);
    uses_.erase(node);
    if (buffered_.contains(node) || (!uses.empty() && needs_buffer(node, uses))) {
      buffered_.insert(node);
      want_sources(node, ids_.indices(node.shape()), {node, size_of(node)});
    } else if (!formulas_.contains(node)) {
      if (!uses.empty() && has_flag(node.op(), Elementwise))
        ops_in_[uses.begin()->second.kernel] += has_flag(node.op(), Transcendental) ? kTranscendentalOps : 1;
      for (const auto& [key, site] : uses) want_sources(node, {key.begin() + 1, key.end()}, site);
    }
  }

  bool needs_buffer(UOp node, const Uses& uses) const {
    if (node.sources().empty() || formulas_.contains(node)) return false;
    if (has_flag(node.op(), View)) {
      const auto is_tangled = [](const auto& use) {
        return toposort(std::span(use.first).subspan(1)).size() > kLargestIndex;
      };
      return node.op() != Op::Expand && size_of(node) <= uses.begin()->second.trips &&
             std::ranges::any_of(uses, is_tangled);
    }
    if (one_hots_.contains(node) || is_window(node)) return false;
    // A tensor core takes the halves themselves.
    const bool widens = node.op() == Op::Cast && node.dtype() == DType::F32 && is_half(node[0].dtype());
    if (widens && context_.target().has_tensor_cores && runs_whole(context_.target(), Fusion::Prologue) &&
        uses.begin()->second.in_reduction)
      return false;
    if (node.op() == Op::Scatter || node.op() == Op::Put) return true;
    const Site& site = uses.begin()->second;
    const Fusion fusion = node.op() == Op::Reduce ? Fusion::Epilogue
                          : site.in_reduction     ? Fusion::Prologue
                                                  : Fusion::Elementwise;
    const bool in_one_kernel = site.kernel == uses.rbegin()->second.kernel;
    return !decide_fusion(fusion, node, in_one_kernel ? site.kernel : UOp(), judge(node, uses), context_);
  }

  Judged judge(UOp node, const Uses& uses) const {
    const auto& [key, site] = *uses.begin();
    if (site.kernel != uses.rbegin()->second.kernel) return {false, "several kernels use it"};
    if (uses.size() != 1) return {false, "it is used at several indices"};
    if (site.trips > size_of(node) * kMostWaste)
      return {false, "each element would be computed several times"};
    if (const auto ops = ops_in_.find(site.kernel); ops != ops_in_.end() && ops->second >= kLargestKernel)
      return {false, "that kernel is full"};
    if (node.op() == Op::Reduce) {
      // A kernel is tiled for one reduction, over loops that are that reduction's own axes.
      const auto is_axis = [](UOp index) { return index.op() == Op::Range || index.is_const(); };
      if (site.in_reduction || reducing_.contains(site.kernel)) return {false, "that kernel has a reduction"};
      if (!std::all_of(key.begin() + 1, key.end(), is_axis))
        return {false, "a view hides its axes from that kernel's loops"};
    }
    return {true, "each element is used once"};
  }

  void want_sources(UOp node, const UOps& indices, const Site& site) {
    if (has_flag(node.op(), Elementwise)) {
      for (const UOp source : node.sources()) want(source, operand_indices(source, indices), site);
    } else if (node.op() == Op::Reduce) {
      reducing_.insert(site.kernel);
      const Shape shape = reduced_shape(node);
      want(node[0], reduce_source_indices(node, indices, ids_.indices(shape)),
           {site.kernel, site.trips * static_cast<double>(element_count(shape)), true});
    } else if (node.op() == Op::Gather) {
      want(node[1], indices, site);
      // The position is not known yet. Any expression that is neither an axis nor a constant stands for it.
      UOps picked = indices;
      picked[node.arg_as<int64_t>()] =
          node.graph().make(Op::Var, {}, VarArg{std::to_string(node.id()), DType::Index});
      want(node[0], picked, site);
    } else if (node.op() == Op::Scatter || node.op() == Op::Put) {
      want(node[0], indices, site);
      const UOps updated = ids_.indices(node[1].shape());
      const Site updates{site.kernel, size_of(node[1])};
      if (node.op() == Op::Scatter || !counter_behind(node)) want(node[1], updated, updates);
      want(node[2], updated, updates);
    } else if (!node.sources().empty()) {
      want(node[0], source_indices(node, indices, context_), site);
    }
  }

  void want(UOp node, const UOps& indices, const Site& site) {
    UOps key{site.kernel};
    key.insert(key.end(), indices.begin(), indices.end());
    Site& known = uses_[node].try_emplace(std::move(key), site).first->second;
    known.trips = std::max(known.trips, site.trips);
    known.in_reduction |= site.in_reduction;
  }

  static double size_of(UOp node) { return static_cast<double>(element_count(node.shape())); }

  PassContext& context_;
  FreshIds ids_;
  NodeSet buffered_;
  NodeSet formulas_;
  NodeSet one_hots_;
  NodeSet reducing_;
  std::unordered_map<UOp, int> ops_in_;  ///< by kernel
  std::unordered_map<UOp, Uses> uses_;
};

}  // namespace

void analyze_ranges(Schedule& schedule, PassContext& context) {
  schedule.buffered = RangeAnalysis(schedule.tensors, context).take();
}

bool is_unchanged_state(UOp sink, size_t position) {
  const UOp result = sink[position];
  return is_state(result) && result.arg_as<ParamArg>().name == sink.arg_as<Names>()[position];
}

}  // namespace tenet
