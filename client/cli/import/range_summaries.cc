#include "client/cli/import/range_summaries.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "client/cli/import/selected_columns.h"
#include "client/cli/import/source_queries.h"
#include "client/cli/table_sql.h"
#include "client/sources/database/summary_sql.h"
#include "proto/types/value_text.h"

namespace orrery::cli {
namespace {

constexpr Int128 kMaxRanges = 4096;
constexpr Type kWholeNumberType = Type::Numeric(kMaxNumericDigits, 0);

/// Added up to say which marks a row's watermark is below.
constexpr int kBelowPreviousMark = 1;
constexpr int kBelowNewMark = 2;

using Ranges = std::map<Int128, RangeSummary>;

/// A single integer key spreads rows evenly, and stays as it is when they change.
std::string RangeColumn(const ImportedTable& table) {
  const Names key = table.RowKey();
  if (key.size() == 1) {
    const sources::ResultColumn& column = *table.FindColumn(key.front());
    if (!column.nullable && column.type && column.type->is_integer() &&
        table.TargetOf(column.name)->type.is_integer()) {
      return column.name;
    }
  }
  return table.watermark;
}

/// A whole number for each row, the same on both sides. Nothing for a source of unknown dialect.
std::optional<Region> PositionOf(const sources::SourceDatabase& database,
                                 const ImportedTable& table, const std::string& column) {
  const sources::ResultColumn& source = *table.FindColumn(column);
  const ColumnDescription& target = *table.TargetOf(column);
  const std::string in_source = database.QuoteName(source.name);
  const std::string in_orrery = QuoteName(target.name);
  if (database.dialect() == sources::Dialect::kOther) {
    return std::nullopt;
  }
  if (target.type.is_time()) {
    return Region{
        fmt::format("COALESCE({}, 0)", *sources::EpochSecondsSql(database, source)),
        fmt::format(
            "CASE WHEN isfinite({0}) THEN floor(extract(epoch FROM {0}))::bigint ELSE 0 END",
            in_orrery)};
  }
  const auto whole = [](bool is_integer, const std::string& name) {
    return is_integer ? name : "floor(" + name + ")";
  };
  return Region{whole(source.type && source.type->is_integer(), in_source),
                whole(target.type.is_integer(), in_orrery)};
}

/// Every dialect's remainder has the dividend's sign, as that of C++ has.
std::string RangeStartSql(const std::string& position, Int128 width) {
  return fmt::format("({0} - MOD({0}, {1}))", position, width);
}

Ranges Widened(const Ranges& ranges, Int128 width) {
  Ranges widened;
  for (const auto& [start, range] : ranges) {
    RangeSummary& sum = widened[start - start % width];
    sum.row_count += range.row_count;
    sum.digest += range.digest;
  }
  return widened;
}

std::set<Int128> DifferingRanges(const Ranges& left, const Ranges& right) {
  std::set<Int128> starts;
  for (const auto& [one, other] : {std::pair(&left, &right), std::pair(&right, &left)}) {
    for (const auto& [start, range] : *one) {
      if (const auto found = other->find(start); found == other->end() || found->second != range) {
        starts.insert(start);
      }
    }
  }
  return starts;
}

class Surveyor {
 public:
  Surveyor(const std::shared_ptr<sources::SourceDatabase>& database, const ImportedTable& table)
      : database_(database),
        table_(table),
        watermark_(database->QuoteName(table.watermark)),
        mark_type_(table.TargetOf(table.watermark)->type),
        position_(PositionOf(*database, table, RangeColumn(table))) {}

  Survey Run(const std::optional<RangeSummaries>& previous) {
    RangeSummaries next{.basis = Basis()};
    const Value mark = FindMarkAndWidth(next.width);
    const bool can_compare = previous && previous->basis == next.basis;
    const Value previous_mark = can_compare ? ParseValue(previous->mark, mark_type_) : Value();

    Survey survey;
    Ranges compared;
    const Batch groups = Summarise(previous_mark, mark, next.width);
    for (std::size_t row = 0; row < groups.row_count; ++row) {
      const auto number = [&](std::size_t column) {
        const Value value = groups.columns[column].ValueAt(row);
        return value.is_null() ? 0 : value.As<Int128>();
      };
      for (const auto& [flag, ranges] :
           {std::pair(kBelowPreviousMark, &compared), std::pair(kBelowNewMark, &next.ranges)}) {
        if ((number(1) & flag) != 0) {
          (*ranges)[number(0)].row_count += number(2);
          (*ranges)[number(0)].digest += number(3);
        }
      }
      survey.source_rows += number(2);
    }
    if (can_compare) {
      const Int128 width = std::max(previous->width, next.width);
      const std::set<Int128> changed =
          DifferingRanges(Widened(previous->ranges, width), Widened(compared, width));
      survey.changed_ranges = changed.size();
      survey.region = RegionOf(previous_mark, changed, width);
    }
    if (!mark.is_null()) {
      next.mark = ValueText(mark);
      survey.summaries = std::move(next);
    }
    return survey;
  }

 private:
  [[nodiscard]] Names Basis() const {
    Names basis = {table_.watermark, RangeColumn(table_)};
    for (const auto& [source, target] : table_.CopiedColumns()) {
      basis.push_back(source->name + " " + TypeSql(*target));
    }
    return basis;
  }

  /// The greatest finite watermark, as no row would ever come after infinity.
  Value FindMarkAndWidth(Int128& width) const {
    const bool has_infinity =
        mark_type_.is_time() && database_->dialect() == sources::Dialect::kPostgres;
    const Batch bounds = ReadSource(
        database_,
        fmt::format("SELECT max({1}), min({2}), max({2}) FROM {0}{3}", table_.source.sql_name,
                    watermark_, position_ ? position_->in_source : "0",
                    has_infinity ? " WHERE isfinite(" + watermark_ + ")" : ""),
        {mark_type_, kWholeNumberType, kWholeNumberType});
    const Value least = bounds.columns[1].ValueAt(0);
    const Value greatest = bounds.columns[2].ValueAt(0);
    while (!least.is_null() &&
           greatest.As<Int128>() / width / 2 - least.As<Int128>() / width / 2 >= kMaxRanges / 2) {
      width *= 2;
    }
    return bounds.columns[0].ValueAt(0);
  }

  /// The start of a range, the marks that the rows are below, their number and their digest.
  [[nodiscard]] Batch Summarise(const Value& previous_mark, const Value& mark, Int128 width) const {
    const auto below = [&](const Value& value, int flag) {
      return value.is_null() ? fmt::format("CASE WHEN {} IS NULL THEN 0 ELSE 0 END", watermark_)
                             : fmt::format("CASE WHEN {} < {} THEN {} ELSE 0 END", watermark_,
                                           database_->Literal(value), flag);
    };
    const std::string marks =
        below(previous_mark, kBelowPreviousMark) + " + " + below(mark, kBelowNewMark);
    std::vector<sources::ResultColumn> columns;
    Names values;
    for (const CopiedColumn& column : table_.CopiedColumns()) {
      columns.push_back(*column.source);
      values.push_back(SpelledColumn(*database_, table_, column.source->name));
    }
    return ReadSource(
        database_,
        fmt::format("SELECT {}, {}, count(*), sum({}) FROM {} {} GROUP BY {}",
                    position_ ? RangeStartSql(position_->in_source, width) : "0", marks,
                    sources::RowDigestSql(*database_, columns, values).value_or("0"),
                    table_.source.sql_name, kSourceRow, position_ ? "1, 2" : marks),
        std::vector(4, kWholeNumberType));
  }

  /// Rows at the mark are in it, since more may have been committed with the same value.
  [[nodiscard]] std::optional<Region> RegionOf(const Value& mark, const std::set<Int128>& changed,
                                               Int128 width) const {
    if (!changed.empty() && !position_) {
      return std::nullopt;
    }
    const auto condition = [&](const std::string& column, const std::string& literal,
                               std::string Region::* side) {
      const std::string from_mark = fmt::format("{0} >= {1} OR {0} IS NULL", column, literal);
      return changed.empty()
                 ? "(" + from_mark + ")"
                 : fmt::format("({} OR {} IN ({}))", from_mark,
                               RangeStartSql((*position_).*side, width), fmt::join(changed, ", "));
    };
    return Region{condition(watermark_, database_->Literal(mark), &Region::in_source),
                  condition(QuoteName(table_.TargetOf(table_.watermark)->name),
                            QuoteText(ValueText(mark)), &Region::in_orrery)};
  }

  const std::shared_ptr<sources::SourceDatabase>& database_;
  const ImportedTable& table_;
  const std::string watermark_;
  const Type mark_type_;
  const std::optional<Region> position_;
};

}  // namespace

Survey SurveySource(const std::shared_ptr<sources::SourceDatabase>& database,
                    const ImportedTable& table, const std::optional<RangeSummaries>& previous) {
  return Surveyor(database, table).Run(previous);
}

}  // namespace orrery::cli
