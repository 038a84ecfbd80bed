#include "runtime/text_ranks.h"

#include <algorithm>
#include <array>
#include <bit>
#include <string_view>
#include <vector>

#include "runtime/key_packing.h"
#include "runtime/sort_words.h"

namespace orrery {
namespace {

// More would leave the cache, where sorting the texts themselves does as well.
constexpr std::size_t kMaxRankedTexts = 16'384;
constexpr std::size_t kMinRowsPerText = 4;
constexpr std::size_t kTextsAhead = 16;

/// Numbers distinct texts in order of arrival.
class TextNumbers {
 public:
  explicit TextNumbers(std::size_t limit) : slots_(std::bit_ceil(limit * 2 + 2)) {}

  [[nodiscard]] const std::vector<std::string_view>& texts() const { return texts_; }

  /// Requires: at most `limit` texts so far.
  std::uint32_t NumberOf(std::string_view text) {
    // Repeats are mostly views of the same bytes.
    Recent& recent = recent_[MixHash(0, std::bit_cast<std::uint64_t>(text.data())) >> 56];
    if (recent.start != text.data() || recent.size != text.size()) {
      recent = {text.data(), text.size(), Find(text)};
    }
    return recent.number;
  }

 private:
  struct Recent {
    const char* start = nullptr;
    std::size_t size = std::string_view::npos;
    std::uint32_t number = 0;
  };

  std::uint32_t Find(std::string_view text) {
    for (std::size_t slot = HashText(text);; ++slot) {
      std::uint16_t& entry = slots_[slot & (slots_.size() - 1)];
      if (entry == 0) {
        texts_.push_back(text);
        entry = texts_.size();
        return entry - 1;
      }
      if (texts_[entry - 1] == text) {
        return entry - 1;
      }
    }
  }

  /// A number plus one, or 0.
  std::vector<std::uint16_t> slots_;
  std::vector<std::string_view> texts_;
  std::array<Recent, 256> recent_;
};

}  // namespace

std::optional<Column> TryToRankTexts(const Column& texts, const TaskContext& context) {
  const std::size_t limit = std::min(kMaxRankedTexts, texts.size() / kMinRowsPerText);
  TextNumbers numbers(limit);
  Column ranks = Column::Uninitialized(kBigIntType, texts.size());
  const std::span<std::int64_t> values = ranks.mutable_values<std::int64_t>();
  const auto views = texts.values<std::string_view>();
  for (std::size_t row = 0; row < views.size(); ++row) {
    __builtin_prefetch(views[std::min(row + kTextsAhead, views.size() - 1)].data());
    values[row] = numbers.NumberOf(views[row]);
    if (numbers.texts().size() > limit) {
      return std::nullopt;
    }
  }
  Column distinct = Column::Uninitialized(texts.type(), numbers.texts().size());
  std::ranges::copy(numbers.texts(), distinct.mutable_values<std::string_view>().begin());
  std::vector<std::uint32_t> rank_of(distinct.size());
  const std::array<SortColumn, 1> ascending{};
  for (std::uint32_t rank = 0;
       const std::uint32_t number :
       LeadingRows({distinct.size(), {distinct}}, ascending, distinct.size(), context)) {
    rank_of[number] = rank++;
  }
  for (std::int64_t& value : values) {
    value = rank_of[value];
  }
  ranks.AddNullsOf(texts);
  return ranks;
}

}  // namespace orrery
