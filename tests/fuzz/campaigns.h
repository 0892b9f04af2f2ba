#pragma once

#include <gtest/gtest.h>

#include "fuzz/campaign/campaign.h"

namespace tenet::testing {

inline fuzz::CampaignReport expect_no_failure(const fuzz::Campaign& campaign) {
  fuzz::CampaignReport report = fuzz::run_campaign(campaign);
  for (const fuzz::Failure& failure : report.failures) ADD_FAILURE() << failure.reproducer;
  EXPECT_EQ(report.cases, campaign.cases);
  return report;
}

}  // namespace tenet::testing
