#include "support/shared_object.h"

#include <dlfcn.h>

#include <array>
#include <climits>
#include <filesystem>

#include "support/error.h"
#include "support/float_environment.h"

namespace tenet {

SharedObject::SharedObject(std::string title, std::span<const std::string> files, Symbols symbols)
    : title_(std::move(title)) {
  // A library that was built with -ffast-math turns on flush-to-zero as it is loaded.
  const DefaultFloatEnvironment environment;
  std::string complaint;
  for (const std::string& file : files) {
    handle_ = dlopen(file.c_str(), RTLD_NOW | (symbols == Symbols::Global ? RTLD_GLOBAL : RTLD_LOCAL));
    if (handle_ != nullptr) return;
    if (complaint.empty()) complaint = dlerror();
  }
  fail<MissingError>("cannot load {} ({})", title_, complaint);
}

void SharedObject::load_sibling(const std::string& file) const {
  std::array<char, PATH_MAX> folder{};
  if (dlinfo(handle_, RTLD_DI_ORIGIN, folder.data()) == 0)
    dlopen((std::filesystem::path(folder.data()) / file).c_str(), RTLD_NOW | RTLD_LOCAL);
}

void* SharedObject::address_of(const char* symbol) const {
  void* address = dlsym(handle_, symbol);
  if (address == nullptr) fail<MissingError>("{} is too old: it has no `{}`", title_, symbol);
  return address;
}

std::string own_library(const std::string& file) {
  std::error_code ignored;
  Dl_info holder{};
  dladdr(reinterpret_cast<void*>(&own_library), &holder);
  const std::filesystem::path own = holder.dli_fname != nullptr ? holder.dli_fname : "";
  if (own.filename().string().starts_with("libtenet.so")) return own.parent_path() / file;
  return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path().parent_path() / "lib" / file;
}

}  // namespace tenet
