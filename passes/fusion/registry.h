#pragma once

// The classes of fusion, which all chips share. A Target says which of them it runs whole.

#include "passes/context.h"

namespace tenet {

enum class Fusion : uint8_t {
  Elementwise,
  Prologue,
  Epilogue,
  Recompute,
  Row,
  InPlace,
  MultiplyAdd,
  Fma,
  OnlineSoftmax,
};

struct FusionClass {
  enum class Kind : uint8_t {
    Schedule,  ///< it decides where a value is computed or kept; a pass chooses, and a validator checks
    Rewrite,   ///< it changes what is computed, so it is made of proved rows of the table `fusion`
  };

  Fusion id;
  std::string_view name;
  Kind kind;
  std::string_view summary;
  /// Its rows. A Rewrite class that has none is registered ahead of them, and never fires.
  std::vector<std::string_view> rules;
  MathMode math = MathMode::Exact;  ///< the strictest mode in which it fires

  bool is_pending() const { return kind == Kind::Rewrite && rules.empty(); }
};

std::span<const FusionClass> fusion_classes();
const FusionClass& info(Fusion fusion);
/// Throws InputError if there is none.
const FusionClass& fusion_named(std::string_view name);
/// The class that has this row, or null.
const FusionClass* fusion_of(const Rule& rule);

bool runs_whole(const Target& target, Fusion fusion);

inline constexpr std::string_view kNotRunWhole = "the target does not run this class whole";

struct FusionNote {
  Fusion fusion;
  bool happened;
  std::string subject;
  std::string reason;
  auto operator<=>(const FusionNote&) const = default;
};

/// What a pass has found about one chance to fuse.
struct Judged {
  bool pays;
  std::string_view reason;
};

/// Whether `producer` joins `consumer`: it must pay, and the target must run it whole. Observers are told.
bool decide_fusion(Fusion fusion, UOp producer, UOp consumer, Judged judged, const PassContext& context);

/// For a note, as in "exp f32[6, 9]". A loop nest is named for the value that it stores.
std::string fusion_subject(UOp node);

}  // namespace tenet
