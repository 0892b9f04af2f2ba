#include "api/cli/arrays.h"

#include <algorithm>
#include <cctype>
#include <set>

namespace tenet::cli {
namespace {

constexpr size_t kLongestStem = 100;

/// A name that stays inside its folder, is not hidden, and is not mistaken for a flag.
std::string safe_stem(const std::string& name) {
  std::string stem = name.empty() ? "_" : name.substr(0, kLongestStem);
  const auto is_unsafe = [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '-'; };
  std::ranges::replace_if(stem, is_unsafe, '_');
  if (stem.front() == '.' || stem.front() == '-') stem.front() = '_';
  return stem;
}

}  // namespace

std::vector<std::string> file_names(const std::vector<std::string>& arrays) {
  std::set<std::string> taken;
  const auto claim = [&](std::string stem) {
    std::ranges::transform(stem, stem.begin(), [](unsigned char c) { return std::tolower(c); });
    return taken.insert(stem).second;
  };
  std::vector<std::string> files(arrays.size());
  // An array whose name is safe keeps it, whatever the others turn into.
  for (const bool unchanged : {true, false}) {
    for (size_t i = 0; i < arrays.size(); ++i) {
      const std::string wanted = safe_stem(arrays[i]);
      if ((wanted == arrays[i]) != unchanged) continue;
      std::string stem = wanted;
      for (int copy = 2; !claim(stem); ++copy) stem = fmt::format("{}-{}", wanted, copy);
      files[i] = stem + ".npy";
    }
  }
  return files;
}

void add_npy(FileBatch& files, const std::string& path, const Tensor& x) {
  files.add(path, {npy_header(x), {reinterpret_cast<const char*>(x.bytes().data()), x.bytes().size()}});
}

}  // namespace tenet::cli
