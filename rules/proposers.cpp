#include "rules/proposers.h"

#include <algorithm>
#include <array>

#include "rules/index_proposers.h"

namespace tenet {
namespace {

bool is_index(DType type) { return type == DType::Index; }

constexpr std::array kProposers = {Proposer{"split", 2, 2, is_index, propose_split},
                                   Proposer{"residue", 2, 2, is_index, propose_residue},
                                   Proposer{"factor", 2, 3, is_index, propose_factor}};

}  // namespace

const Proposer* proposer_named(std::string_view name) {
  const auto* found = std::ranges::find(kProposers, name, &Proposer::name);
  return found == kProposers.end() ? nullptr : found;
}

std::string proposer_names() {
  std::string names;
  for (const Proposer& proposer : kProposers)
    names += fmt::format("{}{}", names.empty() ? "" : ", ", proposer.name);
  return names;
}

}  // namespace tenet
