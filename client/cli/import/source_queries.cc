#include "client/cli/import/source_queries.h"

#include <fmt/format.h>

#include <cstddef>

#include "client/sources/database/row_source.h"

namespace orrery::cli {

Batch ReadSource(const std::shared_ptr<sources::SourceDatabase>& database, const std::string& query,
                 const std::vector<Type>& types) {
  const auto source = sources::MakeQuerySource(database->name(), database, {.query = query});
  std::vector<sources::ColumnRequest> requests;
  for (const Type type : types) {
    requests.push_back({.position = requests.size(), .type = type});
  }
  Batch rows;
  const sources::PieceReader reader = source->Read(requests);
  while (const sources::PieceTask task = reader()) {
    const sources::Piece piece = task();
    if (!piece.bad_rows.empty()) {
      Fail(ErrorCode::kBadValue, "{} answered {} with a value that does not fit. {}",
           database->name(), query, piece.bad_rows.front().reason);
    }
    rows.Append(piece.rows);
  }
  return rows;
}

std::uint64_t CountRows(const std::shared_ptr<sources::SourceDatabase>& database,
                        const ImportedTable& table) {
  const Batch count =
      ReadSource(database, "SELECT count(*) FROM " + table.source.sql_name, {kBigIntType});
  return count.columns.front().values<std::int64_t>().front();
}

bool HasRepeats(sources::SourceDatabase& database, const ImportedTable& table,
                const Names& columns) {
  Names quoted;
  for (const std::string& name : columns) {
    quoted.push_back(database.QuoteName(name));
  }
  return HasRows(database, fmt::format("SELECT count(*) FROM {} GROUP BY {} HAVING count(*) > 1",
                                       table.source.sql_name, fmt::join(quoted, ", ")));
}

bool HasRows(sources::SourceDatabase& database, const std::string& query) {
  const sources::RowStream stream = database.Run(query, /*row_limit=*/1);
  bool has_rows = false;
  for (std::string rows; stream(rows); rows.clear()) {
    has_rows = true;
  }
  return has_rows;
}

std::vector<ColumnSample> SampleColumns(const std::shared_ptr<sources::SourceDatabase>& database,
                                        const ImportedTable& table) {
  Names quoted;
  for (const sources::ResultColumn& column : table.columns) {
    quoted.push_back(database->QuoteName(column.name));
  }
  const auto source = sources::MakeQuerySource(
      database->name(), database,
      {.query = fmt::format("SELECT {} FROM {}", fmt::join(quoted, ", "), table.source.sql_name)});
  std::vector<sources::ColumnRequest> as_text(table.columns.size());
  for (std::size_t i = 0; i < as_text.size(); ++i) {
    as_text[i].position = i;
  }
  std::vector<ColumnSample> samples(as_text.size());
  const sources::PieceReader reader = source->ReadSample(as_text, ColumnSample::kRows);
  while (const sources::PieceTask task = reader()) {
    const sources::Piece piece = task();
    for (std::size_t i = 0; i < samples.size(); ++i) {
      samples[i].Add(piece.rows.columns[i]);
    }
  }
  return samples;
}

}  // namespace orrery::cli
