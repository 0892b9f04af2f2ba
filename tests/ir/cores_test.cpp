#include "support/cores.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>

namespace tenet {
namespace {

std::optional<int> quota_among(const std::map<std::string, std::string>& files) {
  const std::string root = ::testing::TempDir() + "tenet-cgroups-" + std::to_string(getpid());
  for (const auto& [name, text] : files) {
    const std::filesystem::path path = root + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  }
  const std::optional<int> quota = cgroup_quota(root);
  std::filesystem::remove_all(root);
  return quota;
}

TEST(Cores, FollowTheLeastQuotaAboveAGroupOfVersion2) {
  const auto with_limits = [](const std::string& outer, const std::string& own) {
    return quota_among(
        {{"/proc/self/cgroup", "0::/jobs/mine"},
         {"/proc/self/mountinfo", "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw"},
         {"/sys/fs/cgroup/jobs/cpu.max", outer},
         {"/sys/fs/cgroup/jobs/mine/cpu.max", own},
         {"/sys/fs/cgroup/other/cpu.max", "100000 100000"}});
  };
  EXPECT_EQ(with_limits("max 100000", "max 100000"), std::nullopt);
  EXPECT_EQ(with_limits("max 100000", "250000 100000"), 3);
  EXPECT_EQ(with_limits("200000 100000", "800000 100000"), 2);
  EXPECT_EQ(with_limits("max 100000", "1000 100000"), 1);
}

TEST(Cores, FollowTheQuotaOfAContainerOfVersion1) {
  const auto with_quota = [](const std::string& quota) {
    return quota_among({{"/proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/ab\n0::/"},
                        {"/proc/self/mountinfo",
                         "40 30 0:31 / /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
                         "41 30 0:32 /docker/ab /sys/fs/cgroup/cpu ro - cgroup cgroup rw,cpu,cpuacct"},
                        {"/sys/fs/cgroup/cpu/cpu.cfs_quota_us", quota},
                        {"/sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000"}});
  };
  EXPECT_EQ(with_quota("200000"), 4);
  EXPECT_EQ(with_quota("-1"), std::nullopt);
  EXPECT_EQ(quota_among({}), std::nullopt);
}

}  // namespace
}  // namespace tenet
