#pragma once

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cstdint>
#include <vector>

namespace orrery {

/// Instantiate it with `SupportedTargets()` to run on every SIMD target.
class SimdTest : public testing::TestWithParam<std::int64_t> {
 protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

inline std::vector<std::int64_t> SupportedTargets() {
  std::vector<std::int64_t> targets;
  for (std::int64_t left = hwy::SupportedTargets() & HWY_TARGETS & ~HWY_SSSE3; left != 0;
       left &= left - 1) {
    targets.push_back(left & -left);
  }
  return targets;
}

}  // namespace orrery
