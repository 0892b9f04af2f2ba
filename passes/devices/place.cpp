// A *box* is a Shrink of a tensor of the program as written. Rules turn a box of an op into that op on boxes
// of its sources, and each of those is then found among the parts that the devices hold.

#include "passes/devices/place.h"

#include <algorithm>

#include "ir/core/build.h"
#include "ir/core/calls.h"
#include "ir/core/control.h"
#include "ir/core/places.h"
#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"
#include "passes/devices/allreduce.h"
#include "passes/observer.h"
#include "rules/engine/directed.h"
#include "rules/engine/match.h"
#include "rules/engine/shipped.h"

namespace tenet::devices {
namespace {

/// How many ops a box is followed through, to find something smaller to send.
constexpr int kFurthestLook = 64;

bool is_whole(UOp box) { return box.sizes() == box[0].sizes(); }

/// The same box of another tensor.
UOp box_of(UOp tensor, UOp box) { return is_whole(box) ? tensor : box.with_sources({&tensor, 1}); }

/// What the rule for a reshape must be told. It is empty unless the box is a slab that the source has too.
Given reshape_choices(UOp box) {
  const UOp result = box[0];
  const SizeLists lists = size_lists(box);
  const int64_t j = std::ranges::mismatch(lists[1], result.sizes()).in1 - lists[1].begin();
  const std::optional<int64_t> k = axis_like(result[0], result, j);
  if (!k) return {};
  const Size offset = lists[0][j] * row_major_stride(result, j);
  const Size width = lists[1][j] * row_major_stride(result, j);
  const std::optional<Size> start = offset.divided_by(row_major_stride(result[0], *k));
  const std::optional<Size> size = width.divided_by(row_major_stride(result[0], *k));
  if (!start || !size) return {};
  return {{{"j", j},
           {"k", *k},
           {"start", *start},
           {"size", *size},
           {"period", row_major_stride(result, j - 1)},
           {"offset", offset},
           {"width", width}}};
}

class Placer {
 public:
  explicit Placer(PassContext& context) : context_(context) {}

  void place(UOp node) {
    if (node.op() == Op::Shard || node.op() == Op::Copy) {
      const auto* shard = std::get_if<ShardArg>(&node.arg());
      Spread spread = shard != nullptr ? even_spread(shard->devices, shard->axis, node.shape()[shard->axis])
                                       : whole_on(node.arg_as<Ints>());
      for (Part& part : spread.parts) part.value = fetch(box_for(node[0], spread, part), part.device);
      spreads_[node] = std::move(spread);
    } else if (std::ranges::any_of(node.sources(), [&](UOp source) { return spreads_.contains(source); })) {
      spreads_[node] = spread_of(node);
    }
  }

  /// The whole tensor on the device, or by default on the first that holds any of it.
  UOp result(UOp node, std::optional<int64_t> device) {
    const auto spread = spreads_.find(node);
    if (spread == spreads_.end() && !device) return node;
    return fetch(whole_box(node), device ? *device : spread->second.parts[0].device);
  }

 private:
  static UOp box_for(UOp tensor, const Spread& spread, const Part& part) {
    return spread.axis ? slab(tensor, *spread.axis, part.start, part.size) : whole_box(tensor);
  }

  /// By the first rule whose pattern is the op or, if `node` is a box, is a box of the op.
  UOp by_rule_for(Op op, UOp node, const Given& given = {}) {
    for (const Rule& rule : sharding_rules()) {
      const Term& pattern = rule.instances()[0].pattern;
      if (matched_op(node.op() == Op::Shrink ? pattern.operands[0] : pattern) != op) continue;
      if (const UOp result = context_.by_rule(rule, node, given)) return result;
    }
    return {};
  }

  Spread spread_of(UOp node) {
    const Spread* narrowest = nullptr;
    for (size_t position = 0; position < node.sources().size(); ++position) {
      const auto found = spreads_.find(node[position]);
      if (found == spreads_.end()) continue;
      const Spread& source = found->second;
      if (narrowest == nullptr || source.parts.size() < narrowest->parts.size()) narrowest = &source;
      if (!source.axis) continue;
      std::optional<Spread> spread = following(node, position, source);
      if (spread && compute_parts(node, *spread)) return *spread;
      spread = node.op() == Op::Reduce ? reduced_across(node, source) : std::nullopt;
      if (spread) return *spread;
    }
    Spread whole = whole_on(devices_of(*narrowest));
    compute_parts(node, whole);
    return whole;
  }

  bool compute_parts(UOp node, Spread& spread) {
    return std::ranges::all_of(spread.parts, [&](Part& part) {
      return static_cast<bool>(part.value = compute(box_for(node, spread, part), part.device));
    });
  }

  /// A box of an op's result, from its sources. Gives null if no rule says how.
  UOp compute(UOp box, int64_t device) {
    UOp node = box[0];
    UOps sources(node.sources().begin(), node.sources().end());
    if (is_whole(box)) {
      for (UOp& source : sources) source = fetch(whole_box(source), device);
      return node.with_sources(sources);
    }
    if (node.op() == Op::Reduce) {
      SizeLists lists = size_lists(box);
      for (const int64_t axis : node.arg_as<ReduceArg>().axes) {
        lists[0].insert(lists[0].begin() + axis, 0);
        lists[1].insert(lists[1].begin() + axis, 1);
      }
      const UOp kept = by_rule_for(Op::Reduce, moved(Op::Shrink, with_kept_axes(node), lists));
      return kept ? local(kept[0], sources, device) : kept;
    }
    if (has_flag(node.op(), Elementwise)) {
      UOps operands = sources;
      for (UOp& operand : operands) operand = broadcast_to_sizes(operand, node.sizes());
      box = box_of(node.with_sources(operands), box);
    }
    const Given given = node.op() == Op::Reshape  ? reshape_choices(box)
                        : node.op() == Op::Expand ? Given{.marks = widened_axes(node)}
                                                  : Given();
    const UOp parts = by_rule_for(node.op(), box, given);
    return parts ? local(parts, sources, device) : parts;
  }

  /// What a rule made, with its boxes of `tensors` found for the device. It is as deep as that rule.
  UOp local(UOp made, const UOps& tensors, int64_t device, const Spread* held = nullptr) {
    const auto is_tensor = [&](UOp node) { return std::ranges::count(tensors, node) != 0; };
    if (made.op() == Op::Shrink && is_tensor(made[0]))
      return held != nullptr ? assemble(made, *held, device) : fetch(made, device);
    if (is_tensor(made)) return fetch(whole_box(made), device);
    UOps sources;
    for (const UOp source : made.sources()) sources.push_back(local(source, tensors, device, held));
    return made.with_sources(sources);
  }

  UOp fetch(UOp box, int64_t device) {
    const auto found = spreads_.find(box[0]);
    if (found == spreads_.end()) return copied_to(device, box_of(box[0], box));
    UOp& value = fetched_[{box, device}];
    if (!value && !is_held(box, found->second, device) && is_cheaper_than_its_value(box[0]) &&
        looks_ < kFurthestLook) {
      ++looks_;
      value = compute(box, device);
      --looks_;
    }
    if (!value) value = assemble(box, found->second, device);
    return value;
  }

  /// The part in which the box starts, and whether it also ends there. Its run must be fixed.
  static std::pair<const Part&, bool> first_part(UOp box, const Spread& spread) {
    const SizeLists lists = size_lists(box);
    const int64_t start = lists[0][*spread.axis].constant();
    const Part& part = *(std::ranges::upper_bound(spread.parts, start, {}, &Part::start) - 1);
    return {part, start + lists[1][*spread.axis].constant() <= part.start + part.size};
  }

  static bool has_fixed_run(UOp box, int64_t axis) {
    return std::ranges::all_of(size_lists(box), [&](const Sizes& list) { return list[axis].is_fixed(); });
  }

  static bool is_held(UOp box, const Spread& spread, int64_t device) {
    if (!spread.axis) return std::ranges::count(spread.parts, device, &Part::device) != 0;
    if (!has_fixed_run(box, *spread.axis)) return false;
    const auto [part, is_within] = first_part(box, spread);
    return is_within && part.device == device;
  }

  /// A box, from the parts of its own tensor.
  UOp assemble(UOp box, const Spread& spread, int64_t device) {
    const auto sent = [&](const Part& part, UOp value) {
      return part.device == device ? value : copied_to(device, value);
    };
    if (!spread.axis) {
      const auto own = std::ranges::find(spread.parts, device, &Part::device);
      const Part& part = own != spread.parts.end() ? *own : spread.parts[device % spread.parts.size()];
      return sent(part, box_of(part.value, box));
    }
    const int64_t axis = *spread.axis;
    if (!has_fixed_run(box, axis)) return box_of(assemble(whole_box(box[0]), spread, device), box);
    const auto [part, is_within] = first_part(box, spread);
    if (is_within) {
      const UOp inner =
          must(context_.by_rule(within_, box, {{{"k", axis}, {"start", part.start}, {"size", part.size}}}));
      return sent(part, box_of(part.value, inner));
    }
    const Size size = Size(part.start + part.size) - size_lists(box)[0][axis];
    return local(must(context_.by_rule(join_, box, {{{"k", axis}, {"size", size}}})), {box[0]}, device,
                 &spread);
  }

  static UOp must(UOp result) {
    if (!result) fail<InternalError>("no rule finds a part of a sharded tensor");
    return result;
  }

  /// A reduction along the sharded axis, unless no rule splits it.
  std::optional<Spread> reduced_across(UOp reduce, const Spread& source) {
    Spread partials = whole_on(devices_of(source));
    UOp rest = with_kept_axes(reduce);
    for (size_t i = 0; i < source.parts.size(); ++i) {
      UOp own = rest;
      if (i + 1 < source.parts.size()) {
        const UOp merged =
            by_rule_for(Op::Reduce, rest, {{{"k", *source.axis}, {"size", source.parts[i].size}}});
        if (!merged) return std::nullopt;
        own = merged[0];
        rest = merged[1];
      }
      UOp box = own[0][0];
      while (box != reduce[0] && box[0] != reduce[0]) box = must(by_rule_for(Op::Shrink, box));
      const UOp terms = fetch(box == reduce[0] ? whole_box(box) : box, source.parts[i].device);
      partials.parts[i].value = reduce.with_sources({&terms, 1});
    }
    const Op op = combiner(reduce.arg_as<ReduceArg>().kind);
    if (!takes_ring(partials, context_.options().allreduce)) return direct_allreduce(op, partials);
    const std::vector<Spread> runs = ring_allreduce(op, partials);
    const UOp flat = whole_box(reshape(reduce, {element_count(reduce.shape())}));
    for (size_t i = 0; i < runs.size(); ++i)
      partials.parts[i].value = reshape(assemble(flat, runs[i], partials.parts[i].device), reduce.shape());
    return partials;
  }

  PassContext& context_;
  const Rule& within_ = rule_named(sharding_rules(), "sharding.within");
  const Rule& join_ = rule_named(sharding_rules(), "sharding.join");
  std::unordered_map<UOp, Spread> spreads_;  ///< a tensor that has none is computed wherever it is wanted
  std::map<std::pair<UOp, int64_t>, UOp> fetched_;
  int looks_ = 0;
};

}  // namespace

bool uses_devices(UOp sink) {
  return std::ranges::any_of(toposort(sink),
                             [](UOp node) { return node.op() == Op::Shard || node.op() == Op::Copy; });
}

UOp placed(UOp sink, PassContext& context, const Ints& receivers) {
  sink = transform(with_calls_inlined(sink), [](UOp node, std::span<const UOp> sources) {
    return node.op() == Op::Detach ? sources[0] : node.with_sources(sources);
  });
  if (has_control_flow(sink)) fail("a program that computes a size cannot run on several devices");
  Placer placer(context);
  for (const UOp node : toposort(sink.sources())) placer.place(node);
  UOps results;
  Names names;
  for (size_t i = 0; i < std::max<size_t>(receivers.size(), 1); ++i) {
    for (const UOp result : sink.sources())
      results.push_back(
          placer.result(result, receivers.empty() ? std::nullopt : std::optional(receivers[i])));
    std::ranges::copy(sink.arg_as<Names>(), std::back_inserter(names));
  }
  return sink.graph().make(Op::Sink, results, names);
}

bool is_cheaper_than_its_value(UOp node) {
  if (is_movement(node)) return true;
  return has_flag(node.op(), Elementwise) && !node.shape().empty() &&
         std::ranges::all_of(node.sources(), [](UOp source) {
           // A device's part of a broadcast is a box of it, or a copy.
           while (source.op() == Op::Shrink || source.op() == Op::Copy) source = source[0];
           return source.op() == Op::Expand || source.shape().empty();
         });
}

}  // namespace tenet::devices
