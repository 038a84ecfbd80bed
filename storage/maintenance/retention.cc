#include "storage/maintenance/retention.h"

#include <absl/time/civil_time.h>
#include <absl/time/clock.h>
#include <algorithm>
#include <bit>
#include <functional>
#include <vector>
#include "storage/table/block_values.h"
#include "storage/table/row_id.h"
#include "storage/write/stored_transaction.h"

namespace orrery {
namespace {

/// The oldest time that is kept, as the type holds it. It moves once a minute, so that a stream of
/// appends does not bring a delete each.
std::int64_t OldestKept(Interval retention, Type type) {
  const absl::CivilMinute now = absl::ToCivilMinute(absl::Now(), absl::UTCTimeZone());
  const absl::CivilMonth month = absl::CivilMonth(now) - retention.months;
  const absl::CivilDay day =
      std::min(absl::CivilDay(month) + (now.day() - 1), absl::CivilDay(month + 1) - 1);
  const absl::Time oldest =
      absl::FromCivil(absl::CivilMinute(day - retention.days) + (now.hour() * 60 + now.minute()),
                      absl::UTCTimeZone()) -
      absl::Microseconds(retention.micros);
  return type.id == TypeId::kDate
             ? absl::ToCivilDay(oldest, absl::UTCTimeZone()) - absl::CivilDay(1970)
             : absl::ToUnixMicros(oldest);
}

/// Gives `take` the ids of expired rows, a block at a time, for as long as it returns true.
/// Returns whether there were any.
bool FindExpired(const Table& table,
                 const std::function<bool(std::span<const std::int64_t>)>& take) {
  const TableDefinition& definition = table.definition();
  if (!definition.retention) {
    return false;
  }
  table.RefreshFiles();
  const std::size_t column = definition.sort_key.front();
  const std::int64_t oldest = OldestKept(*definition.retention, definition.columns[column].type);
  bool has_any = false;
  for (std::size_t number = 0; number < table.segments().size(); ++number) {
    const Segment& segment = *table.segments()[number];
    for (std::size_t block = 0; block < segment.block_count(); ++block) {
      const BlockStatistics& statistics = segment.statistics(block, column);
      if (statistics.all_null() || statistics.min_integer() >= oldest) {
        break;
      }
      const std::uint64_t* deleted = segment.deleted_bits(block);
      const auto is_deleted = [&](std::size_t row) {
        return deleted != nullptr && (deleted[row / 64] >> row % 64 & 1) != 0;
      };
      // Most blocks went in an earlier pass, and need not be read.
      std::size_t deleted_count = 0;
      for (std::size_t word = 0; deleted != nullptr && word * 64 < statistics.row_count; ++word) {
        deleted_count += std::popcount(deleted[word]);
      }
      if (deleted_count == statistics.row_count) {
        continue;
      }
      const Column times = ReadBlockValues(table, segment, block, column);
      std::vector<std::int64_t> ids;
      for (std::size_t row = 0; row < times.size(); ++row) {
        if (!times.IsNull(row) && times.values<std::int64_t>()[row] < oldest && !is_deleted(row)) {
          ids.push_back(RowPlace{number, block, row}.id());
        }
      }
      has_any |= !ids.empty();
      if (!ids.empty() && !take(ids)) {
        return true;
      }
    }
  }
  table.CheckFiles();
  return has_any;
}

}  // namespace

bool DeleteExpiredRows(Committer& committer, TableId id, const Cancellation& cancellation) {
  const TablePtr seen = committer.state()->Find(id);
  if (!seen || !FindExpired(*seen, [](auto) { return false; })) {
    return false;
  }
  const QualifiedName name = seen->definition().qualified_name();
  const auto transaction = BeginTransaction(committer, WriterKind::kMaintenance, cancellation);
  transaction->Lock({name, Access::kChange});
  transaction->NoteReads({name, Access::kRead});
  const Table* table = transaction->snapshot()->FindTable(name);
  const bool has_any =
      table != nullptr && FindExpired(*table, [&](std::span<const std::int64_t> ids) {
        cancellation.Check();
        transaction->DeleteRows(table->definition().id, ids, DeleteCause::kDelete);
        return true;
      });
  transaction->Commit();
  return has_any;
}

}  // namespace orrery
