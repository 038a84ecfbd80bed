#include "tests/storage/table_reading.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "proto/types/value_text.h"
#include "storage/table/block_values.h"
#include "storage/table/row_id.h"

namespace orrery::test {
namespace {

using Columns = std::vector<Column>;

Row TextOf(const Columns& columns, std::size_t row) {
  Row text;
  for (const Column& column : columns) {
    text.push_back(ValueText(column.ValueAt(row)));
  }
  return text;
}

std::vector<Value> KeyOf(const Columns& columns, const std::vector<std::size_t>& key,
                         std::size_t row) {
  std::vector<Value> values;
  values.reserve(key.size());
  for (const std::size_t column : key) {
    values.push_back(columns[column].ValueAt(row));
  }
  return values;
}

bool IsBelow(const std::vector<Value>& left, const std::vector<Value>& right) {
  return std::ranges::lexicographical_compare(
      left, right, [](const Value& one, const Value& other) { return Compare(one, other) < 0; });
}

bool IsDeleted(const Segment& segment, std::size_t block, std::size_t row) {
  const std::uint64_t* bits = segment.deleted_bits(block);
  return bits != nullptr && (bits[row / 64] >> (row % 64) & 1) != 0;
}

std::vector<Code> OrdinalsOf(const Table& target, const Columns& columns,
                             const std::vector<std::size_t>& key) {
  Columns parts;
  for (const std::size_t column : key) {
    parts.push_back(columns[column]);
  }
  std::vector<Code> ordinals(parts.front().size());
  target.keys().Find(parts, ordinals);
  return ordinals;
}

void CheckBounds(const BlockStatistics& statistics, const Column& values) {
  ASSERT_EQ(statistics.row_count, values.size());
  ASSERT_EQ(statistics.null_count, std::ranges::count(values.nulls(), 1));
  for (std::size_t row = 0; row < values.size(); ++row) {
    ASSERT_TRUE(values.IsNull(row) ||
                (Compare(statistics.Min(values.type()), values.ValueAt(row)) <= 0 &&
                 Compare(statistics.Max(values.type()), values.ValueAt(row)) >= 0));
  }
}

void CheckOrdinals(const Snapshot& snapshot, const Table& table, const Segment& segment,
                   std::size_t block, const Columns& columns) {
  for (const ForeignKey& key : table.definition().foreign_keys) {
    if (key.ordinal_column) {
      std::vector<Code> stored(segment.row_count(block));
      segment.Read(block, *key.ordinal_column).DecodeCodes(stored);
      ASSERT_EQ(stored, OrdinalsOf(snapshot.table(key.target), columns, key.columns));
      ASSERT_EQ(segment.statistics(block, *key.ordinal_column).max_code, std::ranges::max(stored));
    }
  }
}

void CheckParents(const Table& parent, const Segment& segment, std::size_t block) {
  ASSERT_TRUE(std::ranges::any_of(
      parent.segments(), [&](const auto& other) { return other.get() == segment.parent(); }));
  ASSERT_TRUE(block == 0 || segment.parent_block(block - 1) <= segment.parent_block(block));
  ParentRuns runs;
  segment.ReadParentRuns(block, runs);
  ASSERT_EQ(runs.ends.back(), segment.row_count(block));
  for (std::size_t run = 0, row = 0; run < runs.ends.size(); ++run) {
    ASSERT_TRUE(run == 0 || runs.parent_rows[run - 1] < runs.parent_rows[run]);
    for (; row < runs.ends[run]; ++row) {
      ASSERT_TRUE(
          IsDeleted(segment, block, row) ||
          !IsDeleted(*segment.parent(), segment.parent_block(block), runs.parent_rows[run]));
    }
  }
}

void ReadSegment(const Snapshot& snapshot, const Table& table, std::size_t number,
                 std::map<std::int64_t, Row>& rows) {
  const TableDefinition& definition = table.definition();
  const Segment& segment = *table.segments()[number];
  const bool is_sorted_by_key =
      !definition.primary_key.empty() && definition.primary_key == definition.sort_key;
  std::vector<Value> last_key;
  for (std::size_t block = 0; block < segment.block_count(); ++block) {
    Columns columns;
    for (std::size_t column = 0; column < definition.visible_column_count(); ++column) {
      columns.push_back(ReadBlockValues(table, segment, block, column));
      CheckBounds(segment.statistics(block, column), columns.back());
    }
    CheckOrdinals(snapshot, table, segment, block, columns);
    if (definition.parent_key) {
      CheckParents(snapshot.table(definition.foreign_keys[*definition.parent_key].target), segment,
                   block);
    }
    for (std::size_t row = 0; row < segment.row_count(block); ++row) {
      std::vector<Value> key = KeyOf(columns, definition.sort_key, row);
      ASSERT_TRUE(is_sorted_by_key ? IsBelow(last_key, key) : !IsBelow(key, last_key));
      last_key = std::move(key);
      if (!IsDeleted(segment, block, row)) {
        rows[RowPlace{number, block, row}.id()] = TextOf(columns, row);
      }
    }
  }
}

void CheckVersions(const Table& table, const std::vector<Code>& ordinals, const Column& times) {
  const VersionIndex& index = table.dimension().versions();
  ASSERT_EQ(index.rows.size(), table.row_count());
  ASSERT_TRUE(std::ranges::is_sorted(index.change_times));
  const Column ends = table.dimension().ReadValidTo(index.rows);
  for (Code ordinal = 0; ordinal + 1 < index.starts.size(); ++ordinal) {
    for (std::size_t entry = index.starts[ordinal]; entry < index.starts[ordinal + 1]; ++entry) {
      const bool is_latest = entry + 1 == index.starts[ordinal + 1];
      ASSERT_EQ(ordinals[index.rows[entry]], ordinal);
      ASSERT_EQ(index.times[entry], times.values<std::int64_t>()[index.rows[entry]]);
      ASSERT_TRUE(is_latest || index.times[entry] < index.times[entry + 1]);
      ASSERT_EQ(ends.values<std::int64_t>()[entry],
                is_latest ? kTimeInfinity : index.times[entry + 1]);
    }
  }
}

void ReadDimension(const Table& table, std::map<std::int64_t, Row>& rows) {
  const TableDefinition& definition = table.definition();
  std::vector<std::uint32_t> numbers(table.dimension().row_limit() + 1);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::vector<std::uint8_t> present(numbers.size());
  table.dimension().ReadPresence(numbers, present);
  Columns columns;
  for (std::size_t column = 0; column < definition.visible_column_count(); ++column) {
    columns.push_back(table.dimension().Read(column, numbers));
  }
  const std::vector<Code> ordinals = OrdinalsOf(table, columns, definition.primary_key);
  for (const std::uint32_t row : numbers) {
    if (present[row] == 0) {
      ASSERT_EQ(TextOf(columns, row), Row(columns.size(), "NULL"));
    } else {
      ASSERT_TRUE(definition.time_key || ordinals[row] == row);
      rows[row] = TextOf(columns, row);
    }
  }
  if (definition.time_key) {
    CheckVersions(table, ordinals, columns[*definition.time_key]);
  }
}

}  // namespace

std::map<std::int64_t, Row> ReadRowsById(const Snapshot& snapshot, const std::string& table) {
  const Table& found = *snapshot.FindTable(QualifiedName::InDefaultSchema(table));
  std::map<std::int64_t, Row> rows;
  if (found.definition().is_resident()) {
    ReadDimension(found, rows);
  }
  for (std::size_t number = 0; number < found.segments().size(); ++number) {
    ReadSegment(snapshot, found, number, rows);
  }
  EXPECT_EQ(rows.size(), found.row_count()) << table;
  return rows;
}

Rows ReadRows(const Snapshot& snapshot, const std::string& table) {
  Rows rows;
  for (auto& [id, row] : ReadRowsById(snapshot, table)) {
    rows.push_back(std::move(row));
  }
  std::ranges::sort(rows);
  return rows;
}

Contents ReadContents(const Snapshot& snapshot) {
  Contents contents;
  for (const Table* table : snapshot.tables()) {
    contents[table->definition().name] = ReadRows(snapshot, table->definition().name);
  }
  return contents;
}

}  // namespace orrery::test
