#pragma once

#include <span>
#include <string>

namespace tenet {

/// A library that is loaded at run time, and stays until the process ends.
class SharedObject {
 public:
  enum class Symbols { Local, Global };

  /// The first of the files that loads. Throws MissingError, which calls it `title`.
  SharedObject(std::string title, std::span<const std::string> files, Symbols symbols = Symbols::Local);

  /// Throws MissingError if it has none.
  template <class Signature>
  Signature* function(const char* symbol) const {
    return reinterpret_cast<Signature*>(address_of(symbol));
  }

  /// Loads a library that lies in this one's folder, if there is one, so that it can then be opened by name.
  void load_sibling(const std::string& file) const;

 private:
  void* address_of(const char* symbol) const;

  std::string title_;
  void* handle_ = nullptr;
};

/// Where Tenet's own libraries are: beside libtenet, or else in `lib`, beside the running program's folder.
std::string own_library(const std::string& file);

}  // namespace tenet
