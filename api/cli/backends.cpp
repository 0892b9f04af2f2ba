#include "api/cli/backends.h"

#include <cstdlib>
#include <sstream>

#include "backends/backend.h"

namespace tenet::cli {

std::shared_ptr<const Registry> registry_from_environment() {
  const char* named = std::getenv("CC");
  std::istringstream text(named != nullptr ? named : "");
  std::vector<std::string> words;
  for (std::string word; text >> word;) words.push_back(word);
  return words.empty() ? std::make_shared<Registry>() : std::make_shared<Registry>(std::move(words));
}

}  // namespace tenet::cli
