#include "client/cli/load/table_inference.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "client/cli/load/column_matching.h"
#include "client/cli/load/progress.h"
#include "client/cli/load/rejects.h"
#include "client/cli/load/sort_key.h"
#include "client/cli/load/stray_texts.h"
#include "client/cli/table_sql.h"
#include "client/cli/terminal/messages.h"
#include "client/sources/column_names.h"
#include "client/sources/read_in_order.h"
#include "client/sources/values/type_evidence.h"
#include "client/sources/values/value_reader.h"

namespace orrery::cli {
namespace {

using sources::TypeEvidence;

/// What all sources show of the table's columns.
class Survey {
 public:
  explicit Survey(const sources::ValueOptions& options) : options_(options) {}

  void Add(sources::Source& source, const std::vector<std::string>& wanted) {
    Reading whole;
    Reading sampled;
    usual_mark_ = names_.empty() || usual_mark_ == source.usual_mark()
                      ? source.usual_mark()
                      : sources::DecimalMark::kUnknown;
    const sources::ColumnNames known(names_);
    for (const std::size_t position : ChooseColumns(source, wanted)) {
      const sources::SourceColumn& column = source.columns()[position];
      const std::size_t index = known.Find(column.name).value_or(names_.size());
      if (index == names_.size()) {
        names_.push_back(column.name);
        evidence_.emplace_back(OptionsFor(column));
        samples_.emplace_back();
        strays_.emplace_back();
      }
      evidence_[index].AddDeclaration(column);
      Reading& reading = column.type ? sampled : whole;
      reading.requests.push_back({position, column.name, kTextType});
      reading.columns.push_back(index);
    }
    if (!whole.columns.empty()) {
      Read(source, source.Read(whole.requests), whole);
    }
    if (!sampled.columns.empty() && !samples_[sampled.columns.front()].full()) {
      Read(source, source.ReadSample(sampled.requests, ColumnSample::kRows), sampled);
    }
  }

  [[nodiscard]] std::vector<ColumnDescription> Columns() const {
    std::vector<ColumnDescription> columns(names_.size());
    for (std::size_t i = 0; i < names_.size(); ++i) {
      columns[i] = {names_[i], evidence_[i].BestType(MarksBeside(i), usual_mark_)};
    }
    return columns;
  }

  /// Explains the text columns that look as if they need not be.
  void ReportTexts(const TableDescription& table) const {
    for (std::size_t i = 0; i < strays_.size(); ++i) {
      if (table.columns[i].type != kTextType) {
        continue;
      }
      if (const auto why = evidence_[i].WhyNotNumbers(MarksBeside(i), usual_mark_); !why.empty()) {
        Say("Note: Column {} is text because {}.", names_[i], why);
      } else if (const auto example = strays_[i].example()) {
        Say("Note: Column {} is text because of values such as {}. Most of the others are not "
            "text.",
            names_[i], sources::Quoted(*example));
      }
    }
  }

  [[nodiscard]] const std::vector<ColumnSample>& samples() const { return samples_; }

 private:
  struct Reading {
    std::vector<sources::ColumnRequest> requests;
    std::vector<std::size_t> columns;  ///< Of the table, for each request.
  };

  [[nodiscard]] sources::ValueOptions OptionsFor(const sources::SourceColumn& column) const {
    sources::ValueOptions options = options_;
    if (column.holds_numbers) {
      options.decimal_mark = sources::DecimalMark::kPoint;
    }
    return options;
  }

  /// What the other columns of numbers show.
  [[nodiscard]] sources::MarkEvidence MarksBeside(std::size_t column) const {
    sources::MarkEvidence marks;
    for (std::size_t i = 0; i < evidence_.size(); ++i) {
      if (i != column && evidence_[i].WhyNotNumbers({}, usual_mark_).empty()) {
        marks.Merge(evidence_[i].marks());
      }
    }
    return marks;
  }

  void Read(const sources::Source& source, const sources::PieceReader& reader,
            const Reading& reading) {
    const std::vector<std::size_t>& columns = reading.columns;
    Progress progress(source.extent());
    std::uint64_t line = source.first_line();
    sources::ReadInOrder(reader, sources::ReaderThreads(), [&](sources::Piece piece) {
      std::vector<TypeEvidence> found;
      std::vector<StrayTexts> strays(piece.rows.columns.size());
      for (std::size_t i = 0; i < strays.size(); ++i) {
        const sources::SourceColumn& column = source.columns()[reading.requests[i].position];
        found.emplace_back(OptionsFor(column));
        if (!column.type) {
          found[i].AddTexts(piece.rows.columns[i]);
        }
        if (!column.type && !column.holds_strings) {
          strays[i].Add(piece.rows.columns[i], found[i], options_);
        }
      }
      return [&, found = std::move(found), strays = std::move(strays), piece = std::move(piece)] {
        // Other bad rows are for the load to report or set aside.
        for (const sources::BadRow& row : piece.bad_rows) {
          if (row.fatal) {
            Fail(ErrorCode::kBadValue, "{}", DescribeBadRow(source, line + row.line, row));
          }
        }
        line += piece.line_count;
        for (std::size_t i = 0; i < found.size(); ++i) {
          evidence_[columns[i]].Merge(found[i]);
          strays_[columns[i]].Merge(strays[i]);
          samples_[columns[i]].Add(piece.rows.columns[i]);
        }
        progress.Advance("Finding types", piece.rows.row_count, piece.progress);
      };
    });
  }

  sources::ValueOptions options_;
  sources::DecimalMark usual_mark_ = sources::DecimalMark::kUnknown;
  std::vector<std::string> names_;
  std::vector<TypeEvidence> evidence_;
  std::vector<ColumnSample> samples_;
  std::vector<StrayTexts> strays_;
};

ColumnDescription& ColumnNamed(TableDescription& table, const std::string& name,
                               std::string_view flag) {
  const std::vector<std::string> names = ColumnNamesOf(table);
  const auto column =
      sources::ColumnNames(names).Find(std::string(absl::StripAsciiWhitespace(name)));
  if (!column) {
    Fail(ErrorCode::kNotFound, "{} names \"{}\", but the columns of {} are: {}.", flag, name,
         table.name, fmt::join(names, ", "));
  }
  return table.columns[*column];
}

void AddReference(const std::string& reference, const TableFinder& find_table,
                  TableDescription& table) {
  const std::size_t mark = reference.find_last_of("=:");
  if (mark == std::string::npos) {
    Fail(ErrorCode::kInvalidArgument, "--references takes COLUMN=TABLE, not \"{}\".", reference);
  }
  const std::string name = reference.substr(mark + 1);
  TableDescription target = IsCalled(table, name) ? table : find_table(name);
  const std::vector<std::string> columns = absl::StrSplit(reference.substr(0, mark), ',');
  const std::size_t key_size = target.primary_key.size();
  const bool has_time = !target.time_key.empty() && columns.size() == key_size + 1;
  if (columns.size() != key_size && !has_time) {
    Fail(ErrorCode::kInvalidArgument, "--references {} does not fit the primary key of {}: ({}).",
         reference, target.name, fmt::join(target.primary_key, ", "));
  }
  ForeignKeyDescription key{.referenced_table = target.name,
                            .referenced_columns = target.primary_key,
                            .referenced_schema = target.schema};
  for (std::size_t i = 0; i < key_size; ++i) {
    ColumnDescription& column = ColumnNamed(table, columns[i], "--references");
    column.type = ColumnNamed(target, target.primary_key[i], "--references").type;
    key.columns.push_back(column.name);
  }
  if (has_time) {
    key.time_column = ColumnNamed(table, columns.back(), "--references").name;
    key.referenced_columns.push_back(target.time_key);
  }
  table.foreign_keys.push_back(std::move(key));
}

}  // namespace

TableDescription InferTable(const TableLoad& load, const QualifiedName& place,
                            const std::vector<SourceOpener>& openers,
                            const sources::ValueOptions& options, const TableFinder& find_table) {
  Survey survey(options);
  for (const SourceOpener& open : openers) {
    survey.Add(*open(), load.columns);
  }
  const TableShape& shape = load.shape;
  TableDescription table{.name = place.name,
                         .columns = survey.Columns(),
                         .parent = shape.parent,
                         .schema = place.schema,
                         .is_visible = place.schema.empty()};
  for (const std::string& name : shape.key) {
    ColumnDescription& column = ColumnNamed(table, name, "--key");
    column.nullable = false;
    table.primary_key.push_back(column.name);
  }
  if (!shape.time_key.empty()) {
    // A snapshot does not have the column.
    if (!sources::ColumnNames(ColumnNamesOf(table)).Find(shape.time_key)) {
      table.columns.push_back({shape.time_key, kTimestampType});
    }
    table.time_key = ColumnNamed(table, shape.time_key, "--time-key").name;
  }
  for (const std::string& reference : shape.references) {
    AddReference(reference, find_table, table);
  }
  for (const ForeignKeyDescription& key : table.foreign_keys) {
    if (IsCalled({.name = key.referenced_table, .schema = key.referenced_schema}, shape.parent)) {
      table.parent = key.referenced_table;
      table.parent_schema = key.referenced_schema;
    }
  }
  survey.ReportTexts(table);
  if (!shape.sort_key && shape.key.empty() && shape.parent.empty()) {
    table.sort_key = ProposeSortKey(table, survey.samples());
  } else if (shape.sort_key && *shape.sort_key != std::vector<std::string>{"none"}) {
    for (const std::string& name : *shape.sort_key) {
      table.sort_key.push_back(ColumnNamed(table, name, "--sort-key").name);
    }
  }
  return table;
}

}  // namespace orrery::cli
