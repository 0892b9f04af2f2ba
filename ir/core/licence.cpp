#include "ir/core/licence.h"

#include <algorithm>
#include <array>

namespace tenet {
namespace {

constexpr std::array<std::string_view, kLicenceCount> kLicenceNames = {
    "reorder", "contract", "rescale", "reassoc", "reciprocal", "no_nans", "no_signed_zeros", "quantize"};

}  // namespace

Licences granted_by(MathMode mode) {
  using enum Licence;
  if (mode == MathMode::Exact) return {};
  if (mode == MathMode::Default) return {Reorder, Contract, Rescale};
  return {Reorder, Contract, Rescale, Reassoc, Reciprocal, NoNans, NoSignedZeros};
}

std::string_view name_of(Licence licence) { return kLicenceNames[static_cast<size_t>(licence)]; }

std::vector<std::string_view> names_of(Licences licences) {
  std::vector<std::string_view> names(kLicenceNames.begin(), kLicenceNames.end());
  std::erase_if(names, [&](std::string_view name) { return !licences.has(*licence_named(name)); });
  return names;
}

std::string_view name_of(MathMode mode) {
  return mode == MathMode::Exact ? "exact" : mode == MathMode::Default ? "default" : "fast";
}

std::optional<Licence> licence_named(std::string_view name) {
  const auto* found = std::ranges::find(kLicenceNames, name);
  if (found == kLicenceNames.end()) return std::nullopt;
  return static_cast<Licence>(found - kLicenceNames.begin());
}

}  // namespace tenet
