#include "passes/context.h"

namespace tenet {
namespace {

std::vector<const Rule*> after_extras(const PassOptions& options, const std::vector<const Rule*>& shipped) {
  std::vector<const Rule*> rules = options.extra_rules;
  rules.insert(rules.end(), shipped.begin(), shipped.end());
  return rules;
}

}  // namespace

PassContext::PassContext(PassOptions options)
    : options_(std::move(options)),
      tensors_(after_extras(options_, shipped_tables({"movement", "algebra"})), options_),
      kernels_(after_extras(options_, shipped_tables({"algebra", "logic", "index", "divmod", "reduction"})),
               options_),
      lowering_(shipped_tables({"lowering"}), options_) {}

UOp PassContext::checked(std::string_view pass, UOp result, Stage stage) const {
  if (!options_.check_stages) return result;
  try {
    check_stage(result, stage);
  } catch (const InputError& error) {
    fail<InternalError>("the pass `{}` broke its stage's spec: {}", pass, error.what());
  }
  return result;
}

}  // namespace tenet
