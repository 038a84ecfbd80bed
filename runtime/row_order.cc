#include "runtime/row_order.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>
#include <optional>
#include <type_traits>
#include <utility>

#include "proto/types/interval.h"
#include "proto/types/ordering.h"
#include "proto/types/synonyms.h"
#include "runtime/sort_words.h"
#include "runtime/text_ranks.h"

namespace orrery {
namespace {

// Fewer rows are sorted by comparing their words.
constexpr std::size_t kComparedRows = 64;
constexpr std::size_t kMinPackedRows = 256;

/// Sorts by one word at a time. Only rows that tie go on to the next word or column.
class RowSorter {
 public:
  RowSorter(const Batch& batch, std::span<const SortColumn> keys, std::size_t count,
            const TaskContext& context)
      : batch_(batch), keys_(keys), count_(std::min(count, batch.row_count)), context_(context) {}

  RowList Sort() {
    entries_.resize(batch_.row_count);
    for (std::uint32_t row = 0; row < entries_.size(); ++row) {
      entries_[row].row = row;
    }
    Push({entries_, 0, 0});
    for (std::size_t step = 1; !ties_.empty(); ++step) {
      if (step % 4096 == 0) {
        context_.cancellation.Check();
      }
      const Tie tie = ties_.back();
      ties_.pop_back();
      Refine(tie);
    }
    RowList rows(count_);
    std::ranges::transform(std::span(entries_).first(count_), rows.begin(), &Entry::row);
    return rows;
  }

 private:
  struct Entry {
    std::uint64_t word;
    std::uint32_t row;
  };
  /// Rows that are equal up to this word of this key.
  struct Tie {
    std::span<Entry> entries;
    std::size_t key;
    std::size_t word;
  };

  [[nodiscard]] bool NeedsOrder(std::span<const Entry> entries) const {
    return entries.size() > 1 && entries.data() < entries_.data() + count_;
  }

  void Push(const Tie& tie) {
    if (NeedsOrder(tie.entries) && tie.key < keys_.size()) {
      ties_.push_back(tie);
    }
  }

  void Refine(Tie tie) {
    const Column& column = batch_.columns[keys_[tie.key].position];
    const SortOrder order = keys_[tie.key].order;
    if (tie.word == 0 && column.may_have_nulls()) {
      for (Entry& entry : tie.entries) {
        entry.word = column.IsNull(entry.row) == order.nulls_first ? 0 : 1;
      }
      SortByWord(tie.entries);
      const std::span<Entry> front =
          tie.entries.first(std::ranges::count(tie.entries, 0, &Entry::word));
      const std::span<Entry> back = tie.entries.subspan(front.size());
      Push({order.nulls_first ? front : back, tie.key + 1, 0});
      tie.entries = order.nulls_first ? back : front;
      if (!NeedsOrder(tie.entries)) {
        return;
      }
    }
    const std::uint64_t flip = order.descending ? ~std::uint64_t{0} : 0;
    VisitPhysical(column.type(), [&]<typename T>() {
      const T* values = column.values<T>().data();
      for (Entry& entry : tie.entries) {
        entry.word = SortWord(values[entry.row], tie.word) ^ flip;
      }
    });
    SortByWord(tie.entries);
    for (std::size_t begin = 0, end = 0; NeedsOrder(tie.entries.subspan(begin)); begin = end) {
      const std::uint64_t word = tie.entries[begin].word;
      while (end < tie.entries.size() && tie.entries[end].word == word) {
        ++end;
      }
      const std::span<Entry> equal = tie.entries.subspan(begin, end - begin);
      Push(HasMoreWords(column.type(), tie.word, word ^ flip) ? Tie{equal, tie.key, tie.word + 1}
                                                              : Tie{equal, tie.key + 1, 0});
    }
  }

  static bool HasMoreWords(Type type, std::size_t number, std::uint64_t word) {
    if (type.holds_views()) {
      return (word & 0xFF) > kTextBytesPerWord;
    }
    return number == 0 && type.physical() == Physical::kInt128;
  }

  // Rows ascend within a tie, so comparing them too keeps the sort stable.
  void SortByWord(std::span<Entry> entries) {
    if (!NeedsOrder(entries) || std::ranges::is_sorted(entries, {}, &Entry::word)) {
      return;
    }
    if (entries.size() < kComparedRows) {
      std::ranges::sort(entries, [](const Entry& left, const Entry& right) {
        return left.word != right.word ? left.word < right.word : left.row < right.row;
      });
      return;
    }
    SplitByTopByte(entries);
  }

  // Counts from the lowest word, so that only bits that vary are looked at.
  void SplitByTopByte(std::span<Entry> entries) {
    context_.cancellation.Check();
    const auto [low, high] = std::ranges::minmax(entries, {}, &Entry::word);
    const int shift = std::max(0, static_cast<int>(std::bit_width(high.word - low.word)) - 8);
    std::array<std::size_t, 257> next{};
    for (const Entry& entry : entries) {
      ++next[((entry.word - low.word) >> shift) + 1];
    }
    for (std::size_t digit = 1; digit < next.size(); ++digit) {
      next[digit] += next[digit - 1];
    }
    scratch_.assign(entries.begin(), entries.end());
    for (const Entry& entry : scratch_) {
      entries[next[(entry.word - low.word) >> shift]++] = entry;
    }
    for (std::size_t digit = 0, begin = 0; shift > 0 && digit < 256; begin = next[digit++]) {
      SortByWord(entries.subspan(begin, next[digit] - begin));
    }
  }

  const Batch& batch_;
  std::span<const SortColumn> keys_;
  std::size_t count_;
  const TaskContext& context_;
  std::vector<Entry> entries_;
  std::vector<Entry> scratch_;
  std::vector<Tie> ties_;
};

/// The usual case of a merge join, whose rows come from one segment.
bool IsOneAscendingInteger(const Batch& batch, std::span<const SortColumn> keys) {
  if (keys.size() != 1 || keys[0].order.descending || batch.row_count == 0) {
    return false;
  }
  const Column& column = batch.columns[keys[0].position];
  return column.type().physical() == Physical::kInt64 && !column.may_have_nulls() &&
         std::ranges::is_sorted(column.values<std::int64_t>());
}

Batch WithComparedValues(Batch batch, std::span<const SortColumn> keys) {
  for (const SortColumn& key : keys) {
    if (Column& column = batch.columns[key.position]; column.type().has_synonyms()) {
      column = ComparedValues(column);
    }
  }
  return batch;
}

/// Replaces keys of text by their ranks, up to one that seldom repeats. Tells if none is left.
bool RankTextKeys(Batch& batch, std::span<const SortColumn> keys, MemoryReservation& reservation,
                  const TaskContext& context) {
  for (const SortColumn& key : keys) {
    Column& column = batch.columns[key.position];
    if (!column.type().holds_views()) {
      continue;
    }
    const bool has_room =
        reservation.TryResize(reservation.bytes() + column.size() * sizeof(std::int64_t));
    std::optional<Column> ranks = has_room ? TryToRankTexts(column, context) : std::nullopt;
    if (!ranks) {
      return false;
    }
    column = std::move(*ranks);
  }
  return true;
}

}  // namespace

int CompareValues(const Column& left, std::size_t left_row, const Column& right,
                  std::size_t right_row, SortOrder order) {
  const int left_null = left.IsNull(left_row) ? 1 : 0;
  const int right_null = right.IsNull(right_row) ? 1 : 0;
  if (left_null + right_null > 0) {
    return order.nulls_first ? right_null - left_null : left_null - right_null;
  }
  const int sign = VisitPhysical(left.type(), [&]<typename T>() {
    const T one = left.values<T>()[left_row];
    const T other = right.values<T>()[right_row];
    if constexpr (std::is_same_v<T, Int128>) {
      if (left.type().id == TypeId::kInterval) {
        return Compare(IntervalLength(one), IntervalLength(other));
      }
    }
    if constexpr (std::is_same_v<T, std::string_view>) {
      if (left.type().has_synonyms()) {
        return CompareWithoutIdleRuns(one, other);
      }
    }
    return Compare(one, other);
  });
  return order.descending ? Compare(0, sign) : sign;
}

int CompareRows(const Batch& left, std::size_t left_row, const Batch& right, std::size_t right_row,
                std::span<const SortColumn> keys) {
  for (const SortColumn& key : keys) {
    if (const int sign = CompareValues(left.columns[key.position], left_row,
                                       right.columns[key.position], right_row, key.order)) {
      return sign;
    }
  }
  return 0;
}

RowList SortedRows(const Batch& batch, std::span<const SortColumn> keys,
                   const TaskContext& context) {
  MemoryReservation reservation(context.memory, "ORDER BY");
  reservation.Resize(batch.row_count * SortBytesPerRow(keys.size()));
  return SortedRowsUncounted(batch, keys, context);
}

RowList SortedRowsUncounted(const Batch& batch, std::span<const SortColumn> keys,
                            const TaskContext& context) {
  // Such a batch may have no columns.
  if (batch.row_count == 0) {
    return {};
  }
  Batch compared = WithComparedValues(batch, keys);
  if (IsOneAscendingInteger(compared, keys)) {
    return RowRange(0, batch.row_count);
  }
  MemoryReservation ranks(context.memory, "ORDER BY");
  return batch.row_count >= kMinPackedRows && RankTextKeys(compared, keys, ranks, context)
             ? SortByPackedWords(compared, keys, context)
             : RowSorter(compared, keys, batch.row_count, context).Sort();
}

RowList LeadingRows(const Batch& batch, std::span<const SortColumn> keys, std::size_t count,
                    const TaskContext& context) {
  return batch.row_count == 0
             ? RowList()
             : RowSorter(WithComparedValues(batch, keys), keys, count, context).Sort();
}

}  // namespace orrery
