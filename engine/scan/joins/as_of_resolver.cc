#include "engine/scan/joins/as_of_resolver.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <vector>

#include "engine/scan/joins/ordinal_resolver.h"
#include "engine/scan/rows/frame.h"

namespace orrery::scan {
namespace {

/// The most changes that a cursor may apply for each row of a segment and still beat searching.
constexpr std::size_t kChangesPerRow = 8;
/// With fewer facts for each key, finding that all have a version costs more than it saves.
constexpr std::size_t kFactsPerKey = 16;
constexpr std::size_t kKeysPerStart = 64;

/// `std::partition_point`, in a time that depends on the length of the run alone.
template <typename Iterator, typename Predicate>
Iterator EndOfRun(Iterator first, Iterator last, Predicate is_in_run) {
  std::ptrdiff_t leap = 1;
  for (; leap < last - first && is_in_run(first[leap]); leap *= 2) {
    first += leap;
  }
  return std::partition_point(first + 1, first + std::min(leap, last - first), is_in_run);
}

/// For every key, the row of its version at one time, or that row's number in a table. The time
/// only moves forward.
class VersionCursor {
 public:
  VersionCursor(const VersionIndex& versions, std::size_t ordinals, const PositionTable* by_row,
                MemoryBudget& memory)
      : versions_(versions),
        by_row_(by_row),
        current_(ordinals, by_row != nullptr ? by_row->radix() : std::uint64_t{1} << 32, memory,
                 "An as-of join") {
    if (std::uint32_t unmatched = 0; by_row != nullptr) {
      by_row->Get({&unmatched, 1}, &unmatched);
      current_.Fill(unmatched);
    }
  }

  [[nodiscard]] std::size_t applied() const { return applied_; }
  [[nodiscard]] const PositionTable& current() const { return current_; }
  [[nodiscard]] bool ChangesBy(std::int64_t time) const {
    return applied_ < versions_.change_times.size() && versions_.change_times[applied_] <= time;
  }

  void AdvanceTo(std::int64_t time) {
    std::array<std::uint32_t, 512> numbers;
    const auto times = versions_.change_times;
    while (ChangesBy(time)) {
      const auto first = times.begin() + applied_;
      const std::size_t count =
          EndOfRun(first, first + std::min(numbers.size(), times.size() - applied_),
                   [&](std::int64_t change) { return change <= time; }) -
          first;
      const Rows rows = versions_.change_rows.subspan(applied_, count);
      if (by_row_ != nullptr) {
        by_row_->Get(rows, numbers.data());
      }
      current_.Set(versions_.change_ordinals.subspan(applied_, count),
                   by_row_ != nullptr ? numbers.data() : rows.data());
      applied_ += count;
    }
  }

  /// The first row of the block that it served last.
  std::uint64_t last_block = 0;
  /// Of the blocks that it has been asked about.
  std::uint64_t rows_met = 0;

 private:
  const VersionIndex& versions_;
  const PositionTable* by_row_;
  PositionTable current_;
  std::size_t applied_ = 0;
};

class AsOfResolver final : public Resolver {
 public:
  AsOfResolver(const Star& star, std::size_t table)
      : star_(star),
        table_(table),
        target_(star.rows(table).table()),
        ordinals_(star, table),
        time_(star.table(table).time),
        time_is_date_(star.table(table).time->type.id == TypeId::kDate),
        key_is_date_(star.rows(table).TypeOf(ScanColumn::kValidTo).id == TypeId::kDate),
        ordinal_limit_(target_.keys().size()),
        cursors_(star.context().worker_count()) {
    const Expression* time = star.table(table).time.get();
    if (time->kind == ExpressionKind::kCast && time->arguments[0]->type.id == TypeId::kDate &&
        time->type.id == TypeId::kTimestamp) {
      time = time->arguments[0].get();
    }
    if (time->kind == ExpressionKind::kColumn) {
      const ColumnPlace place = star.place(time->column);
      time_column_ = place;
      const auto& sort_key = star.rows(place.table).table().definition().sort_key;
      if (!sort_key.empty() && sort_key[0] == place.column) {
        sorted_time_ = place;
      }
    }
  }

  void Resolve(Frame& frame, std::span<std::uint32_t> rows) override {
    if (!ResolveInOrder(frame, nullptr, rows)) {
      ordinals_.ReadOrdinals(frame, rows);
      Search(frame.Evaluate(time_), rows);
    }
  }

  /// Tells only of a block in which every row has a version.
  [[nodiscard]] std::optional<Reach> ReachOf(const Piece& block) const override {
    const std::size_t parent = star_.table(table_).parent;
    if (!ordinals_.stored_column() || !time_column_ || time_column_->table != parent ||
        star_.rows(parent).limit() < kFactsPerKey * ordinal_limit_) {
      return std::nullopt;
    }
    const BlockStatistics& keys = block.statistics(*ordinals_.stored_column());
    const BlockStatistics& times = block.statistics(time_column_->column);
    std::call_once(starts_found_, [&] { FindStarts(); });
    if (keys.null_count > 0 || times.null_count > 0 || keys.max_code >= first_without_version_ ||
        KeyTime(times.min_integer(), IsDate(*time_column_)) <
            latest_starts_[keys.max_code / kKeysPerStart]) {
      return std::nullopt;
    }
    return Reach{1, static_cast<std::uint32_t>(star_.rows(table_).limit() - 1)};
  }

  /// Writes each row's version, or its number in `by_row` if that is not null. False, with nothing
  /// written, if no cursor serves.
  bool ResolveInOrder(Frame& frame, const PositionTable* by_row, std::span<std::uint32_t> rows) {
    if (!sorted_time_ || sorted_time_->table != frame.root() || !frame.piece().is_block()) {
      return false;
    }
    const BlockStatistics& statistics = frame.piece().statistics(sorted_time_->column);
    const bool is_date = IsDate(*sorted_time_);
    VersionCursor* cursor = statistics.null_count > 0
                                ? nullptr
                                : Seek(frame, by_row, KeyTime(statistics.min_integer(), is_date));
    if (cursor == nullptr) {
      return false;
    }
    ReadKnownOrdinals(frame, rows);
    if (!cursor->ChangesBy(KeyTime(statistics.max_integer(), is_date))) {
      cursor->current().Get(rows, rows.data());
      return true;
    }
    const Column times = frame.Read(*sorted_time_);
    const auto values = times.values<std::int64_t>();
    for (auto first = values.begin(); first != values.end();) {
      cursor->AdvanceTo(KeyTime(*first, is_date));
      const auto end = EndOfRun(first, values.end(), [&](std::int64_t time) {
        return !cursor->ChangesBy(KeyTime(time, is_date));
      });
      const auto run = rows.subspan(first - values.begin(), end - first);
      cursor->current().Get(run, run.data());
      first = end;
    }
    return true;
  }

 private:
  [[nodiscard]] bool IsDate(ColumnPlace place) const {
    return star_.rows(place.table).TypeOf(place.column).id == TypeId::kDate;
  }

  void FindStarts() const {
    const VersionIndex& versions = target_.dimension().versions();
    latest_starts_.assign(versions.starts.size() / kKeysPerStart + 1, kTimeInfinity);
    std::int64_t latest = kTimeMinusInfinity;
    std::size_t ordinal = 1;
    for (; ordinal + 1 < versions.starts.size() &&
           versions.starts[ordinal] < versions.starts[ordinal + 1];
         ++ordinal) {
      latest = std::max(latest, versions.times[versions.starts[ordinal]]);
      latest_starts_[ordinal / kKeysPerStart] = latest;
    }
    first_without_version_ = ordinal;
  }

  /// A running load may have numbered more keys than a cursor has.
  void ReadKnownOrdinals(Frame& frame, std::span<Code> ordinals) const {
    ordinals_.ReadOrdinals(frame, ordinals);
    const std::optional<std::size_t> stored = ordinals_.stored_column();
    if (!stored || star_.table(table_).parent != frame.root() ||
        frame.piece().statistics(*stored).max_code >= ordinal_limit_) {
      std::ranges::replace_if(
          ordinals, [limit = ordinal_limit_](Code ordinal) { return ordinal >= limit; }, 0);
    }
  }

  /// In the time key's unit, rounded down.
  [[nodiscard]] std::int64_t KeyTime(std::int64_t time, bool is_date) const {
    if (is_date == key_is_date_ || time == kTimeInfinity || time == kTimeMinusInfinity) {
      return time;
    }
    if (!is_date) {
      return time / kMicrosPerDay - (time % kMicrosPerDay < 0 ? 1 : 0);
    }
    return std::clamp<Int128>(Int128{time} * kMicrosPerDay, kTimeMinusInfinity, kTimeInfinity - 1);
  }

  void Search(const Column& times, std::span<std::uint32_t> rows) const {
    const VersionIndex& versions = target_.dimension().versions();
    for (std::size_t row = 0; row < rows.size(); ++row) {
      rows[row] = times.IsNull(row)
                      ? 0
                      : RowAt(versions, rows[row],
                              KeyTime(times.values<std::int64_t>()[row], time_is_date_));
    }
  }

  /// The worker's cursor, moved to `time`. Null where that would cost more than it saves.
  VersionCursor* Seek(const Frame& frame, const PositionTable* by_row, std::int64_t time) {
    const VersionIndex& versions = target_.dimension().versions();
    const std::size_t wanted =
        std::ranges::upper_bound(versions.change_times, time) - versions.change_times.begin();
    std::unique_ptr<VersionCursor>& cursor =
        cursors_[frame.worker()][by_row != nullptr ? by_row->id() : 0];
    const bool goes_on = cursor && cursor->applied() <= wanted;
    const std::size_t cost = goes_on ? wanted - cursor->applied() : wanted + ordinal_limit_ / 4;
    const Piece& piece = frame.piece();
    // A second reading of one block, as for an aggregate's FILTER, would start it anew each time.
    // So would a scan that goes backwards, or to and fro between segments.
    if (cursor) {
      cursor->rows_met += frame.size();
      if (!goes_on && (cursor->last_block == piece.first_row || cost > cursor->rows_met)) {
        return nullptr;
      }
    }
    MemoryBudget& memory = star_.context().memory;
    if (cost > kChangesPerRow * piece.row_count * (piece.segment->block_count() - piece.block) ||
        (!goes_on && ordinal_limit_ * sizeof(std::uint32_t) > memory.free_bytes() / 8)) {
      return nullptr;
    }
    if (!goes_on) {
      cursor = std::make_unique<VersionCursor>(versions, ordinal_limit_, by_row, memory);
    }
    cursor->last_block = piece.first_row;
    cursor->AdvanceTo(time);
    return cursor.get();
  }

  const Star& star_;
  const std::size_t table_;
  const Table& target_;
  const OrdinalResolver ordinals_;
  const FrameExpression time_;
  const bool time_is_date_;
  const bool key_is_date_;
  const std::size_t ordinal_limit_;
  std::optional<ColumnPlace> time_column_;
  /// The same, if it begins its table's sort key.
  std::optional<ColumnPlace> sorted_time_;
  /// By worker, and by the id of the table that they read, or 0.
  std::vector<absl::flat_hash_map<std::uint64_t, std::unique_ptr<VersionCursor>>> cursors_;

  mutable std::once_flag starts_found_;
  mutable std::size_t first_without_version_ = 0;
  /// For each `kKeysPerStart` ordinals below that, a time by which they and all earlier ones have a
  /// version.
  mutable std::vector<std::int64_t> latest_starts_;
};

}  // namespace

std::unique_ptr<Resolver> MakeAsOfResolver(const Star& star, std::size_t table) {
  return std::make_unique<AsOfResolver>(star, table);
}

bool TryLookUpVersions(Frame& frame, std::size_t table, const PositionTable& by_row,
                       std::uint32_t* numbers) {
  const StarTable& joined = frame.star().table(table);
  return table != frame.root() && joined.method == JoinMethod::kAsOf && !joined.condition &&
         static_cast<AsOfResolver&>(frame.star().resolver(table))
             .ResolveInOrder(frame, &by_row, {numbers, frame.size()});
}

}  // namespace orrery::scan
