#include "passes/fusion/registry.h"

#include <algorithm>

#include "passes/observer.h"
#include "support/suggest.h"

namespace tenet {
namespace {

/// The reduction that a value comes from, or else its last op.
std::string_view leading_op(UOp value) {
  const UOps folds = find_all(value, Op::Fold);
  return folds.empty() ? info(value.op()).name : name_of(folds.back().arg_as<ReduceKind>());
}

}  // namespace

std::span<const FusionClass> fusion_classes() {
  using enum FusionClass::Kind;
  static const std::vector<FusionClass> kClasses = {
      {Fusion::Elementwise, "elementwise", Schedule, "an elementwise op is computed where it is used"},
      {Fusion::Prologue, "prologue", Schedule, "an elementwise op is computed inside a reduction"},
      {Fusion::Epilogue, "epilogue", Schedule, "a reduction's result is used before it is stored"},
      {Fusion::Recompute, "recompute", Schedule, "a cheap value is computed at each of its uses"},
      {Fusion::Row, "row", Schedule, "a producer runs a row at a time inside its only consumer"},
      {Fusion::InPlace, "in_place", Schedule, "a new value overwrites the old one, with no copy"},
      {Fusion::MultiplyAdd,
       "multiply_add",
       Rewrite,
       "a sum of products steps by `fma`",
       {"fusion.dot", "fusion.masked_dot"},
       MathMode::Default},
      {Fusion::Fma, "fma", Rewrite, "a product and a sum become one `fma`", {"fusion.fma"}, MathMode::Fast},
      {Fusion::OnlineSoftmax,
       "online_softmax",
       Rewrite,
       "a maximum and a sum of exponentials take one pass",
       {},
       MathMode::Default},
  };
  return kClasses;
}

const FusionClass& info(Fusion fusion) {
  return *std::ranges::find(fusion_classes(), fusion, &FusionClass::id);
}

const FusionClass& fusion_named(std::string_view name) {
  std::vector<std::string_view> names;
  for (const FusionClass& known : fusion_classes()) {
    if (known.name == name) return known;
    names.push_back(known.name);
  }
  fail("there is no class of fusion `{}`{}", name, did_you_mean(name, names));
}

const FusionClass* fusion_of(const Rule& rule) {
  for (const FusionClass& known : fusion_classes()) {
    if (std::ranges::count(known.rules, rule.name()) != 0) return &known;
  }
  return nullptr;
}

bool runs_whole(const Target& target, Fusion fusion) {
  return target.support(info(fusion).name) == Support::Native;
}

bool decide_fusion(Fusion fusion, UOp producer, UOp consumer, Judged judged, const PassContext& context) {
  if (judged.pays && !runs_whole(context.target(), fusion)) judged = {false, kNotRunWhole};
  if (context.is_observed()) {
    std::string subject = fusion_subject(producer);
    if (consumer) subject += " into " + fusion_subject(consumer);
    context.notify(&Observer::fusion_decided,
                   FusionNote{fusion, judged.pays, std::move(subject), std::string(judged.reason)}, producer);
  }
  return judged.pays;
}

std::string fusion_subject(UOp node) {
  switch (node.op()) {
    case Op::End: return fmt::format("{} {}", leading_op(stored_value(node)), type_of(written_buffer(node)));
    case Op::Param: return fmt::format("`{}`", node.arg_as<ParamArg>().name);
    case Op::Reduce: return fmt::format("{} {}", node.arg_as<ReduceArg>().kind, type_of(node));
    case Op::Fold:
      return fmt::format("{} of {} over {}", node.arg_as<ReduceKind>(), node.dtype(),
                         to_string(extents_of(node.bound_ranges())));
    default: return fmt::format("{} {}", node.op(), type_of(node));
  }
}

}  // namespace tenet
