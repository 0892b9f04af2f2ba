#pragma once

#include "backends/driver/backend.h"
#include "backends/driver/engine.h"
#include "backends/driver/image.h"
#include "support/store.h"

namespace tenet {

/// Of all that a compilation depends on, besides its program. The back end and the target are those that the
/// options resolve to.
Digest digest_of_settings(const CompileOptions& options, const Backend& backend, const Target& target);

/// What earlier compilations kept in `CompileOptions::cache_directory`, at two levels. An Image spares every
/// pass. An object file spares the back end's compiler alone, but also serves a program whose weights have
/// changed, and one whose passes have to run because they are observed.
class CompileCache {
 public:
  /// The back end and the target are those that the options resolve to.
  CompileCache(UOp sink, const CompileOptions& options, const Backend& backend, const Target& target);

  /// Nothing if the compilation has observers.
  std::optional<Image> find_image() const;
  /// An object file for each module, in no particular order. Only those that were not kept are compiled.
  std::vector<std::string> objects_of(std::span<const std::string> modules) const;
  /// Also brings the cache back within its size.
  void keep(const Image& image) const;

 private:
  DiskStore store_;
  const Backend& backend_;
  int threads_;
  Cancellation cancellation_;
  Digest compiler_{};
  std::optional<Digest> image_key_;
};

}  // namespace tenet
