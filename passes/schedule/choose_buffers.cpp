// Walks from the results to the inputs, noting at which indices each tensor is wanted. One that is wanted
// at one set of indices, no more often than it has elements, is fused into its user.

#include <algorithm>
#include <map>
#include <ranges>

#include "ir/traverse.h"
#include "passes/schedule/index_maps.h"
#include "passes/schedule/nests.h"

namespace tenet {
namespace {

/// The most ops that a tensor made of constants and iotas may take and still be recomputed at every use.
constexpr int kLargestFormula = 16;

/// A chain of reshapes and permutes nests divisions, which past this many nodes cost more than a copy.
constexpr size_t kLargestIndex = 64;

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
    const bool cheap = op == Op::Const || op == Op::Iota || op == Op::Pad ||
                       (has_flag(op, Elementwise) && !has_flag(op, Transcendental));
    int size = has_flag(op, View) ? 0 : cheap ? 1 : kLargestFormula + 1;
    for (const UOp source : node.sources()) size += sizes.at(source);
    sizes[node] = std::min(size, kLargestFormula + 1);
    if (size <= kLargestFormula) formulas.insert(node);
  }
  return formulas;
}

class RangeAnalysis {
 public:
  RangeAnalysis(UOp sink, PassContext& context)
      : context_(context), ids_(sink.graph()), buffered_(sink.sources().begin(), sink.sources().end()) {
    const UOps order = toposort(sink.sources());
    formulas_ = find_formulas(order);
    for (const UOp node : std::views::reverse(order)) visit(node);
  }

  NodeSet take() { return std::move(buffered_); }

 private:
  void visit(UOp node) {
    const Uses uses = std::move(uses_[node]);
    uses_.erase(node);
    if (buffered_.contains(node) || needs_buffer(node, uses)) {
      buffered_.insert(node);
      want_sources(node, ids_.indices(node.shape()), {node, size_of(node)});
    } else if (!formulas_.contains(node)) {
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
    if (node.op() == Op::Scatter || uses.size() != 1) return true;
    const auto& [key, site] = *uses.begin();
    if (site.trips > size_of(node)) return true;
    if (node.op() != Op::Reduce) return false;
    // A kernel is tiled for one reduction, over loops that are that reduction's own axes.
    const auto is_axis = [](UOp index) { return index.op() == Op::Range || index.is_const(); };
    return site.in_reduction || reducing_.contains(site.kernel) ||
           !std::all_of(key.begin() + 1, key.end(), is_axis);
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
    } else if (node.op() == Op::Scatter) {
      want(node[0], indices, site);
      const UOps updated = ids_.indices(node[1].shape());
      for (const UOp source : {node[1], node[2]}) want(source, updated, {site.kernel, size_of(source)});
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
  NodeSet reducing_;
  std::unordered_map<UOp, Uses> uses_;
};

}  // namespace

NodeSet choose_buffers(UOp sink, PassContext& context) { return RangeAnalysis(sink, context).take(); }

}  // namespace tenet
