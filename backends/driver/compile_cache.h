#pragma once

#include "backends/driver/backend.h"
#include "backends/driver/engine.h"
#include "backends/driver/image.h"
#include "support/store.h"

namespace tenet {

/// Of all that a compilation depends on, besides its program. The back end's version and the target are those
/// that the options resolve to.
Digest digest_of_settings(const CompileOptions& options, const std::string& version, const Target& resolved);

/// Compiles a program for one device, using what earlier compilations kept in
/// `CompileOptions::cache_directory`, at two levels. An Image spares every pass. An object file spares the
/// back end's compiler alone, but also serves a program whose weights have changed, and one whose passes have
/// to run because they are observed.
Image image_for(UOp sink, const Backend& backend, const CompileOptions& options);

}  // namespace tenet
