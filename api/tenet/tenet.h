#pragma once

// The whole library. docs/library.md is its guide.

#include <tenet/ops.h>
#include <tenet/toolkit.h>
#include <tenet/transforms.h>
