#include "engine/plan/rollups/fact_blocks.h"

#include <algorithm>
#include <functional>
#include <optional>

#include "engine/expression/folding.h"
#include "engine/plan/key_join.h"
#include "storage/table/column_properties.h"

namespace orrery::planning {
namespace {

using BlockTest = std::function<bool(const BlockStatistics&)>;

/// How many of a sorted column's first blocks pass the test. NULLs come last, and pass none.
std::size_t LeadingBlocks(const Segment& segment, std::size_t column, const BlockTest& test) {
  std::size_t passing = 0;
  for (std::size_t end = segment.block_count(); passing < end;) {
    const std::size_t middle = (passing + end) / 2;
    const BlockStatistics& statistics = segment.statistics(middle, column);
    if (!statistics.all_null() && test(statistics)) {
      passing = middle + 1;
    } else {
      end = middle;
    }
  }
  return passing;
}

void AppendBlocks(SegmentBlocks more, std::vector<SegmentBlocks>& blocks) {
  if (more.first >= more.end) {
    return;
  }
  if (!blocks.empty() && blocks.back().segment == more.segment && blocks.back().end >= more.first) {
    blocks.back().end = std::max(blocks.back().end, more.end);
  } else {
    blocks.push_back(more);
  }
}

/// Bounds on a column. Without one, it has none on that side.
struct ValueBounds {
  std::optional<Value> least;
  std::optional<Value> greatest;
  /// How many such stretches are read.
  std::size_t copies = 1;

  void Narrow(const Expression& condition) {
    if (condition.kind == ExpressionKind::kInList && !condition.list.empty()) {
      least = greatest = condition.list[0];
      copies = condition.list.size();
    } else if (condition.kind == ExpressionKind::kCompare && IsConstant(condition.arguments[1]) &&
               !IsNullConstant(condition.arguments[1])) {
      using enum CompareOp;
      const CompareOp op = condition.compare;
      if (op == kEqual || op == kGreater || op == kGreaterEqual) {
        least = condition.arguments[1]->constant;
      }
      if (op == kEqual || op == kLess || op == kLessEqual) {
        greatest = condition.arguments[1]->constant;
      }
    }
  }
};

}  // namespace

IntegerRange TimeBounds(const Table& table, std::size_t column) {
  if (table.definition().is_resident()) {
    return {kTimeMinusInfinity, kTimeInfinity};
  }
  if (!LeadsSortKey(table, column)) {
    return ColumnRange(table, column).value_or(IntegerRange{});
  }
  IntegerRange bounds{kTimeInfinity, kTimeMinusInfinity};
  for (const auto& segment : table.segments()) {
    if (const std::size_t end = LeadingBlocks(*segment, column, [](auto&) { return true; })) {
      bounds.min = std::min(bounds.min, segment->statistics(0, column).min_integer());
      bounds.max = std::max(bounds.max, segment->statistics(end - 1, column).max_integer());
    }
  }
  return bounds.min <= bounds.max ? bounds : IntegerRange{};
}

std::vector<SegmentBlocks> BlocksWithin(const Table& table, std::size_t column,
                                        std::span<const IntegerRange> ranges) {
  std::vector<SegmentBlocks> blocks;
  for (std::size_t number = 0; number < table.segments().size(); ++number) {
    const Segment& segment = *table.segments()[number];
    if (LeadsSortKey(table, column)) {
      for (const IntegerRange& range : ranges) {
        const auto is_before = [&](auto& block) { return block.max_integer() < range.min; };
        const auto has_begun = [&](auto& block) { return block.min_integer() <= range.max; };
        AppendBlocks({number, LeadingBlocks(segment, column, is_before),
                      LeadingBlocks(segment, column, has_begun)},
                     blocks);
      }
      continue;
    }
    for (std::size_t block = 0; block < segment.block_count(); ++block) {
      const BlockStatistics& statistics = segment.statistics(block, column);
      const auto overlaps = [&](const IntegerRange& range) {
        return statistics.max_integer() >= range.min && statistics.min_integer() <= range.max;
      };
      if (!statistics.all_null() && std::ranges::any_of(ranges, overlaps)) {
        AppendBlocks({number, block, block + 1}, blocks);
      }
    }
  }
  return blocks;
}

double ScannedShare(const ScanNode& scan, const Conditions& conditions) {
  const TableDefinition& definition = scan.table->definition();
  ValueBounds bounds;
  for (const ExpressionPtr& condition : conditions) {
    const ExpressionList& sides = condition->arguments;
    const std::optional<std::size_t> column =
        !sides.empty() && sides[0]->kind == ExpressionKind::kColumn
            ? TableColumnOf(scan, sides[0]->column)
            : std::nullopt;
    if (column && LeadsSortKey(*scan.table, *column) && !sides[0]->type.has_synonyms()) {
      bounds.Narrow(*condition);
    }
  }
  if (!bounds.least && !bounds.greatest) {
    return 1;
  }
  const std::size_t column = definition.sort_key[0];
  const Type type = definition.columns[column].type;
  const auto is_before = [&](const BlockStatistics& block) {
    return bounds.least && Compare(block.Max(type), *bounds.least) < 0;
  };
  const auto has_begun = [&](const BlockStatistics& block) {
    return !bounds.greatest || Compare(block.Min(type), *bounds.greatest) <= 0;
  };
  double read_rows = 0;
  double all_rows = 1;
  for (const auto& segment : scan.table->segments()) {
    const std::size_t first = LeadingBlocks(*segment, column, is_before);
    const std::size_t end = std::max(first, LeadingBlocks(*segment, column, has_begun));
    const std::size_t block_rows = segment->block_count() > 0 ? segment->row_count(0) : 0;
    read_rows += static_cast<double>((end - first) * bounds.copies * block_rows);
    all_rows += static_cast<double>(segment->block_count() * block_rows);
  }
  return std::min(read_rows / all_rows, 1.0);
}

std::shared_ptr<const Table> SampleOfBlocks(const Table& table, std::uint64_t rows) {
  const auto segments = table.segments();
  std::vector<SegmentBlocks> all;
  for (std::size_t number = 0; number < segments.size(); ++number) {
    AppendBlocks({number, 0, segments[number]->block_count()}, all);
  }
  std::ranges::sort(all, std::ranges::greater(), &SegmentBlocks::end);
  std::vector<SegmentBlocks> taken;
  for (auto blocks = all.begin(); blocks != all.end() && rows > 0; ++blocks) {
    const std::uint64_t block_rows =
        std::max<std::size_t>(segments[blocks->segment]->row_count(0), 1);
    const std::size_t count = std::min<std::size_t>(blocks->end, rows / block_rows + 1);
    const std::size_t first = (blocks->end - count) / 2;
    taken.push_back({blocks->segment, first, first + count});
    rows -= std::min(rows, count * block_rows);
  }
  std::ranges::sort(taken, {}, &SegmentBlocks::segment);
  return SelectBlocks(table, taken);
}

}  // namespace orrery::planning
