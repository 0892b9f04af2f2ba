#include "ir/program/mismatch.h"

#include "support/error.h"

namespace tenet {
namespace {

std::string name_in_numpy(DType type) {
  if (type == DType::Bool) return "bool";
  if (type == DType::BF16) return "ml_dtypes.bfloat16";
  return fmt::format("numpy.{}{}",
                     is_float(type)      ? "float"
                     : is_unsigned(type) ? "uint"
                                         : "int",
                     bit_width(type));
}

}  // namespace

std::string conversion_advice(DType wanted, DType given) {
  if (wanted == given || wanted == DType::Void) return "";
  return fmt::format("; convert it to {}, as with `array.astype({})`", wanted, name_in_numpy(wanted));
}

void fail_mismatched_input(std::string_view name, const TensorType& wanted, const TensorType& given) {
  fail("the input `{}` must be {}, not {}{}", name, wanted, given,
       conversion_advice(wanted.dtype, given.dtype));
}

}  // namespace tenet
