#pragma once

#include <filesystem>
#include <mutex>
#include <string>
#include <unordered_set>

namespace tenet {

/// The queries that are known to have no solution, in memory and, if it is given a directory, on disk.
/// A file holds its query's whole text, so neither damage nor a clash of hashes can pass for a proof.
/// No failure to read or write is an error. Threads and processes may share one.
class ProofCache {
 public:
  explicit ProofCache(std::filesystem::path directory) : directory_(std::move(directory)) {}

  bool contains(const std::string& query);
  void insert(const std::string& query);

 private:
  std::filesystem::path file_of(const std::string& query) const;

  std::filesystem::path directory_;
  std::mutex mutex_;
  std::unordered_set<std::string> queries_;
};

}  // namespace tenet
