#pragma once

// Cranelift's types and condition codes, and which types its instructions take. A vector is judged by one of
// its lanes, so only instructions that work lane by lane are known.

#include <mutex>

#include "rules/language/definitions.h"

namespace tenet::isle {

struct ClifType {
  int lane_bits = 0;
  bool is_float = false;
  int lanes = 1;

  int bits() const { return lane_bits * lanes; }
  bool is_vector() const { return lanes > 1; }
  bool is_int() const { return !is_float && !is_vector(); }
  ClifType lane() const { return {lane_bits, is_float}; }
  /// The type of a lane's bits.
  DType as_bits() const { return integer_type(lane_bits, false); }
  /// The type of a lane. Tenet has no f128, so that is bits too.
  DType as_number() const;

  auto operator<=>(const ClifType&) const = default;
};

/// As in "i32x4".
std::string format_as(ClifType type);

/// The scalars, and the vectors of 64 and 128 bits.
std::span<const ClifType> clif_types();
/// Of a constant such as `$I32X4`.
std::optional<ClifType> clif_type_named(std::string_view name);

/// Whether the type passes a test such as `fits_in_64`, or nothing if no test has that name.
std::optional<bool> passes_test(std::string_view name, ClifType type);

/// The endings, such as "slt", of the functions that `icmp` or `fcmp` stands for.
std::span<const std::string_view> condition_codes(std::string_view instruction);
/// The ending for a variant such as `IntCC.SignedLessThan`, with its enum's name before it: "IntCC.slt".
std::optional<std::string> condition_code_named(std::string_view variant);
/// What a helper such as `intcc_swap_args` makes of such a code. It is empty if the helper gives no result.
std::optional<std::string> changed_condition_code(std::string_view helper, std::string_view code);

/// One way to type an instruction.
struct Signature {
  std::string function;  ///< in the prelude, or empty for one that gives its operand
  ClifType result;
  std::vector<ClifType> operands;
  bool names_result_type = false;
  bool reads_float_bits = false;  ///< as `band` does on f32
  bool moves_bits = false;        ///< it is the same whether floats are numbers or bits
  bool gives_mask = false;        ///< a comparison of vectors: all ones for true
};

/// Threads may share one.
class Instructions {
 public:
  explicit Instructions(const Definitions& prelude) : prelude_(prelude) {}

  bool has(std::string_view function) const {
    return function == "splat" || prelude_.find(function) != nullptr;
  }
  /// Every valid way for the instruction to give this type.
  const std::vector<Signature>& signatures(const std::string& function, ClifType result);

 private:
  std::vector<Signature> typed_by_prelude(const std::string& function, ClifType result) const;

  const Definitions& prelude_;
  std::mutex mutex_;
  std::map<std::pair<std::string, ClifType>, std::vector<Signature>> known_;
};

}  // namespace tenet::isle
