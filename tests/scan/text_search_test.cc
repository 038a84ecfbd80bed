#include "engine/functions/text_search.h"

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "tests/encoding/simd_targets.h"

namespace orrery {
namespace {

class TextSearchTest : public SimdTest {
 protected:
  std::string RandomText(std::size_t size) {
    std::string text(size, ' ');
    std::ranges::generate(text, [&] { return "aab\xC3"[random_() % 4]; });
    return text;
  }

  std::mt19937_64 random_{3};
};

TEST_P(TextSearchTest, FindsWhatTheStandardLibraryFinds) {
  for (int round = 0; round < 500; ++round) {
    const std::string text = RandomText(random_() % 300);
    const std::string part =
        round % 2 == 0 ? RandomText(random_() % 7) : text.substr(text.size() / 2, random_() % 50);
    EXPECT_EQ(FindText(text, part), text.find(part)) << part << " in " << text;
  }
}

TEST_P(TextSearchTest, NoMatchSpansTwoTexts) {
  for (int round = 0; round < 100; ++round) {
    const std::string all = RandomText(1000);
    const std::string part = RandomText(1 + random_() % 5);
    std::vector<std::string_view> texts;
    std::vector<std::uint8_t> expected;
    for (std::size_t start = 0; start < all.size(); start += random_() % 20 == 0 ? 3 : 0) {
      texts.push_back(std::string_view(all).substr(start, random_() % 12));
      expected.push_back(texts.back().find(part) != std::string_view::npos ? 1 : 0);
      start += texts.back().size();
    }
    EXPECT_EQ(FlagTextsWith(texts, part), expected) << part;
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, TextSearchTest, testing::ValuesIn(SupportedTargets()));

}  // namespace
}  // namespace orrery
