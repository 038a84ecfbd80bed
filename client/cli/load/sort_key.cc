#include "client/cli/load/sort_key.h"

#include <algorithm>
#include <functional>
#include <string_view>
#include <utility>

namespace orrery::cli {
namespace {

constexpr std::size_t kMaxSortColumns = 5;

}  // namespace

void ColumnSample::Add(const Column& texts) {
  for (std::size_t row = 0; row < texts.size() && !full(); ++row, ++row_count_) {
    const std::string_view text = texts.values<std::string_view>()[row];
    if (texts.IsNull(row)) {
      ++null_count_;
      continue;
    }
    hashes_.insert(std::hash<std::string_view>{}(text));
    descents_ += text < previous_ ? 1 : 0;
    previous_ = text;
  }
}

std::vector<std::string> ProposeSortKey(const TableDescription& table,
                                        const std::vector<ColumnSample>& samples) {
  std::vector<std::size_t> times;
  std::vector<std::size_t> others;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const Type type = table.columns[i].type;
    // A date alone may be a birthday. It dates an event if rows arrive by it or have dimensions.
    const bool dates_events =
        type.id == TypeId::kDate && (samples[i].in_order() || !table.foreign_keys.empty());
    if ((type.is_timestamp() || dates_events) && !samples[i].mostly_null()) {
      times.push_back(i);
    } else if (samples[i].distinct_count() > 1 && !type.is_float() && !type.is_json() &&
               !type.is_array() && type != kByteaType && type != kIntervalType) {
      others.push_back(i);
    }
  }
  if (!times.empty()) {
    return {table.columns[times.front()].name};
  }
  std::ranges::sort(others, {},
                    [&](std::size_t i) { return std::pair(samples[i].distinct_count(), i); });
  std::vector<std::string> key;
  std::size_t combinations = 1;
  for (const std::size_t i : others) {
    if (key.size() == kMaxSortColumns || combinations >= samples[i].row_count()) {
      break;
    }
    key.push_back(table.columns[i].name);
    combinations *= samples[i].distinct_count();
  }
  return key;
}

}  // namespace orrery::cli
