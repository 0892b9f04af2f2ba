#pragma once

#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "support/error.h"

namespace tenet {

/// A new folder that only this user can enter. It is removed with all that it holds.
class TemporaryFolder {
 public:
  /// Throws MissingError.
  TemporaryFolder() {
    std::error_code error;
    std::string name = std::filesystem::temp_directory_path(error) / "tenet-XXXXXX";
    if (error || mkdtemp(name.data()) == nullptr)
      fail<MissingError>("cannot make a temporary folder: {}",
                         error ? error.message() : std::strerror(errno));
    path_ = std::filesystem::absolute(name);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace tenet
