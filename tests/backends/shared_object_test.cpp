#include "support/shared_object.h"

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <array>

#include "support/temporary_folder.h"

namespace tenet {
namespace {

TEST(SharedObject, LoadsASiblingFromAFolderThatTheLoaderDoesNotSearch) {
  const TemporaryFolder folder;
  const std::string first = folder.path() / "libfirst.so";
  const std::string second = folder.path() / "libsecond.so";
  for (const std::string& copy : {first, second})
    std::filesystem::copy_file(own_library("libtenet_simulator.so"), copy);

  const SharedObject library("the first", std::array{first});
  EXPECT_EQ(dlopen(second.c_str(), RTLD_NOW | RTLD_NOLOAD), nullptr);
  library.load_sibling("libsecond.so");
  EXPECT_NE(dlopen(second.c_str(), RTLD_NOW | RTLD_NOLOAD), nullptr);
}

}  // namespace
}  // namespace tenet
