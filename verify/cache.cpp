#include "verify/cache.h"

#include <unistd.h>

#include "ir/source.h"

namespace tenet {

std::filesystem::path ProofCache::file_of(const std::string& query) const {
  return directory_ / fmt::format("{:016x}", std::hash<std::string>()(query));
}

bool ProofCache::contains(const std::string& query) {
  if (const std::lock_guard lock(mutex_); queries_.contains(query)) return true;
  if (directory_.empty()) return false;
  const std::filesystem::path file = file_of(query);
  std::error_code absent;
  if (std::filesystem::file_size(file, absent) != query.size()) return false;
  try {
    return read_file(file) == query;
  } catch (const InputError&) {
    return false;
  }
}

void ProofCache::insert(const std::string& query) {
  const std::lock_guard lock(mutex_);
  if (!queries_.insert(query).second || directory_.empty()) return;
  const std::filesystem::path draft = directory_ / fmt::format("draft-{}", getpid());
  std::error_code ignored;
  try {
    write_file(draft, query);
    std::filesystem::rename(draft, file_of(query));
  } catch (const std::runtime_error&) {
    std::filesystem::remove(draft, ignored);
  }
}

}  // namespace tenet
