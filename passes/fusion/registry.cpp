#include "passes/fusion/registry.h"

#include <algorithm>

#include "passes/observer.h"
#include "support/suggest.h"

namespace tenet {
namespace {

using Kind = FusionClass::Kind;

std::vector<FusionClass> registered() {
  return {
      {Fusion::Elementwise,
       "elementwise",
       Kind::Schedule,
       "an elementwise op is computed where it is used",
       {},
       "input x: f32[8]\nt = exp(x)\noutput y = t * x",
       "input x: f32[8]\nt = exp(x)\noutput y = t * flip(t, [true])"},
      {Fusion::Prologue,
       "prologue",
       Kind::Schedule,
       "an elementwise op is computed inside a reduction",
       {},
       "input x: f32[8]\noutput y = sum(exp(x), [0])",
       "input x: f32[8]\noutput y = sum(expand(exp(x), [4, 8]), [1])"},
      {Fusion::Epilogue,
       "epilogue",
       Kind::Schedule,
       "a reduction's result is used before it is stored",
       {},
       "input x: f32[4, 8]\noutput y = exp(sum(x, [1]))",
       "input x: f32[4, 8]\noutput y = exp(expand(sum(x, [1]), [2, 4]))"},
      {Fusion::Recompute,
       "recompute",
       Kind::Schedule,
       "a cheap value is computed at each of its uses",
       {},
       "input x: f32[8]\nt = abs(x)\noutput y = t * flip(t, [true])",
       "input x: f32[8]\nt = exp(x)\noutput y = t * flip(t, [true])"},
      {Fusion::Row,
       "row",
       Kind::Schedule,
       "a producer runs a row at a time inside its only consumer",
       {},
       "input x: f32[1024, 8]\noutput y = x / reshape(sum(x, [1]), [1024, 1])",
       "input x: f32[1024, 8]\noutput y = x / reshape(sum(x, [0]), [1, 8])"},
      {Fusion::InPlace,
       "in_place",
       Kind::Schedule,
       "a new value overwrites the old one, with no copy",
       {},
       "state a: f32[8]\nassign a = a + 1",
       "state a: f32[8]\nassign a = flip(a, [true]) + 1"},
      {Fusion::MultiplyAdd,
       "multiply_add",
       Kind::Rewrite,
       "a sum of products steps by `fma`",
       {"fusion.dot", "fusion.masked_dot"},
       "input x: f32[8]\ninput w: f32[8]\noutput y = sum(x * w, [0])",
       "input x: f32[8]\ninput w: f32[8]\noutput y = maximum(x * w, [0])",
       MathMode::Default},
      {Fusion::Fma,
       "fma",
       Kind::Rewrite,
       "a product and a sum become one `fma`",
       {"fusion.fma"},
       "input x: f32[8]\ninput w: f32[8]\noutput y = x * w + abs(x)",
       "input x: f32[8]\ninput w: f32[8]\noutput y = abs(x * w) + x",
       MathMode::Fast},
      {Fusion::OnlineSoftmax,
       "online_softmax",
       Kind::Rewrite,
       "a maximum and a sum of exponentials take one pass",
       {},
       "input x: f32[8]\noutput y = sum(exp(x - maximum(x, [0])), [0])",
       "input x: f32[8]\noutput y = sum(exp(x - minimum(x, [0])), [0])",
       MathMode::Default},
  };
}

/// The reduction that a value comes from, or else its last op.
std::string_view leading_op(UOp value) {
  const UOps folds = find_all(value, Op::Fold);
  return folds.empty() ? info(value.op()).name : name_of(folds.back().arg_as<ReduceKind>());
}

}  // namespace

std::span<const FusionClass> fusion_classes() {
  static const std::vector<FusionClass> kClasses = registered();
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
                   FusionNote{fusion, judged.pays, std::move(subject), std::string(judged.reason)});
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
