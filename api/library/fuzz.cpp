#include <future>

#include "api/library/backends.h"
#include "fuzz/campaign.h"

namespace tenet::api {

FuzzReport fuzz(const FuzzOptions& options) {
  if (options.cases < 1 || options.most_failures < 1 || options.devices < 1 || options.devices > kMaxDevices)
    refuse("a campaign needs at least one case, one failure to stop at, and from 1 to {} devices",
           kMaxDevices);
  if (options.subject.cluster) refuse("a campaign runs in one process, so it takes no Cluster");
  if (options.gradients && options.devices > 1)
    refuse("a campaign is on gradients or on devices, and not on both");
  tenet::fuzz::Campaign campaign{
      .seed = options.seed, .cases = options.cases, .most_failures = options.most_failures};
  campaign.seconds = options.seconds.value_or(campaign.seconds);
  campaign.subject = {.compile = inner(options.subject),
                      .compiler = compiler_for(options.subject),
                      .devices = options.devices,
                      .gradients = options.gradients};
  // A forked child would wait for ever on the OpenMP team of a thread that has one.
  const tenet::fuzz::CampaignReport found = for_caller(
      [&] { return std::async(std::launch::async, tenet::fuzz::run_campaign, std::cref(campaign)).get(); });
  FuzzReport report{found.cases, found.declined, found.seconds};
  for (const tenet::fuzz::Failure& failure : found.failures)
    report.failures.push_back({failure.number, failure.message, failure.reproducer});
  return report;
}

}  // namespace tenet::api
