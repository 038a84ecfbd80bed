#include "client/cli/import/import_records.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "client/cli/table_sql.h"
#include "proto/types/copy_text.h"
#include "proto/types/value_text.h"

namespace orrery::cli {
namespace {

/// All are text, and the first is the key.
const Names kRecordColumns = {"table_name", "source", "watermark", "deletes", "state"};

/// By the value of `Deletes`.
const std::array<std::string, 3> kDeletesWords = {"", "mirror", "keep"};

std::string RecordsIn(const std::string& schema) {
  return QualifiedName{schema, kRecordsTable}.Quoted();
}

// The column `state` has a line for each fact: its kind and then its fields, as COPY writes a row.

void AppendFact(const Names& fields, const Names& more, std::string& state) {
  for (const Names* part : {&fields, &more}) {
    for (const std::string& field : *part) {
      AppendEscaped(field, state);
      state += '\t';
    }
  }
  state.back() = '\n';
}

std::string StateText(const ImportRecord& record) {
  std::string state;
  AppendFact({"referenced", fmt::to_string(record.referenced_rows)}, {}, state);
  if (record.invalid_as_null) {
    AppendFact({"invalid as null"}, {}, state);
  }
  if (const auto& table = record.definition) {
    AppendFact({"table", fmt::to_string(table->id), table->infers_time ? "inferred" : "chosen"},
               table->primary_key, state);
    for (const auto& [id, name, declared_type, proposed_type, labels, label_ids] : table->columns) {
      AppendFact({"column", fmt::to_string(id), name, declared_type, proposed_type}, labels, state);
      if (!label_ids.empty()) {
        AppendFact({"label ids"}, label_ids, state);
      }
    }
    for (const Names& key : table->foreign_keys) {
      AppendFact({"reference"}, key, state);
    }
  }
  if (const auto& summaries = record.summaries) {
    AppendFact({"summaries", summaries->mark, fmt::to_string(summaries->stored_rows),
                fmt::to_string(summaries->width)},
               summaries->basis, state);
    for (const auto& [start, range] : summaries->ranges) {
      state += fmt::format("range\t{}\t{}\t{}\n", start, range.row_count, range.digest);
    }
  }
  return state;
}

void ReadFact(const Names& fields, ImportRecord& record) {
  const auto is = [&](const char* kind, std::size_t size) {
    return fields.front() == kind && fields.size() >= size;
  };
  const auto number = [&](std::size_t field) {
    return ParseValue(fields[field], Type::Numeric(kMaxNumericDigits, 0)).As<Int128>();
  };
  const auto from = [&](std::size_t field) { return Names(fields.begin() + field, fields.end()); };
  if (is("referenced", 2)) {
    record.referenced_rows = number(1);
  } else if (is("invalid as null", 1)) {
    record.invalid_as_null = true;
  } else if (is("table", 3)) {
    record.definition = {.id = static_cast<std::int64_t>(number(1)),
                         .primary_key = from(3),
                         .infers_time = fields[2] == "inferred"};
  } else if (is("column", 5) && record.definition) {
    record.definition->columns.push_back(
        {static_cast<std::int64_t>(number(1)), fields[2], fields[3], fields[4], from(5)});
  } else if (is("label ids", 2) && record.definition && !record.definition->columns.empty()) {
    record.definition->columns.back().label_ids = from(1);
  } else if (is("reference", 2) && record.definition) {
    record.definition->foreign_keys.push_back(from(1));
  } else if (is("summaries", 4) && number(3) > 0) {
    record.summaries = {from(4), fields[1], static_cast<std::uint64_t>(number(2)), number(3)};
  } else if (is("range", 4) && record.summaries) {
    record.summaries->ranges[number(1)] = {number(2), number(3)};
  } else {
    Fail(ErrorCode::kBadValue, "Its state has a line that no import wrote.");
  }
}

/// `row` has `kRecordColumns`.
ImportRecord RecordInRow(const Names& row) {
  const auto deletes = std::ranges::find(kDeletesWords, row[3]);
  if (deletes == kDeletesWords.end()) {
    Fail(ErrorCode::kBadValue, "Its deletes must be mirror, keep or NULL.");
  }
  ImportRecord record{row[1], row[2], static_cast<Deletes>(deletes - kDeletesWords.begin())};
  std::string scratch;
  for (const absl::string_view line : absl::StrSplit(row[4], '\n', absl::SkipEmpty())) {
    Names fields = absl::StrSplit(line, '\t');
    for (std::string& field : fields) {
      field = std::string(Unescaped(field, scratch));
    }
    ReadFact(fields, record);
  }
  return record;
}

}  // namespace

void ImportRecords::Open(const std::string& schema) {
  const auto [entry, is_first] = by_schema_.try_emplace(absl::AsciiStrToLower(schema));
  if (!is_first) {
    return;
  }
  const std::string table = RecordsIn(schema);
  const Connection& connection = session_.connection();
  if (std::ranges::none_of(connection.client().ListSchemas(connection.call_options()),
                           [&](const auto& other) { return SameName(other.name, schema); })) {
    session_.Define("CREATE SCHEMA IF NOT EXISTS " + QuoteName(schema));
  }
  const std::vector<TableDescription> tables = session_.Tables();
  if (const TableDescription* stored = TableNamed(tables, {schema, kRecordsTable}); !stored) {
    session_.Execute(fmt::format("CREATE TABLE IF NOT EXISTS {} ({}, PRIMARY KEY (table_name))",
                                 table, ForEachName(kRecordColumns, "{0} text")));
  } else if (ColumnNamed(*stored, kRecordColumns.back()) == nullptr) {
    session_.Execute(fmt::format("ALTER TABLE {} {}", table,
                                 ForEachName(kRecordColumns, "ADD IF NOT EXISTS {0} text")));
  }
  // A write takes the lock, whatever it matches.
  session_.Execute("DELETE FROM " + table + " WHERE table_name = ''");
  for (const Names& row :
       session_.Rows(fmt::format("SELECT {} FROM {}", ForEachName(kRecordColumns, "{0}"), table))) {
    try {
      entry->second[row.front()] = RecordInRow(row);
    } catch (const Error& error) {
      Fail(error.code(), "The row for \"{}\" in {} cannot be read. {} Set that column to NULL.",
           row.front(), table, error.what());
    }
  }
}

const ImportRecords::OfSchema& ImportRecords::In(const std::string& schema) const {
  return by_schema_.at(absl::AsciiStrToLower(schema));
}

std::optional<ImportRecord> ImportRecords::Find(const QualifiedName& table) const {
  const OfSchema& records = In(table.schema);
  const auto found = records.find(table.name);
  return found == records.end() ? std::nullopt : std::optional(found->second);
}

void ImportRecords::Save(const QualifiedName& table, const ImportRecord& record) {
  const auto row_of = [&](const ImportRecord& of) {
    return Names{table.name, of.source, of.watermark, kDeletesWords[static_cast<int>(of.deletes)],
                 StateText(of)};
  };
  const Names row = row_of(record);
  if (const std::optional<ImportRecord> stored = Find(table); stored && row_of(*stored) == row) {
    return;
  }
  std::vector<Value> values;
  for (const std::string& field : row) {
    values.push_back(field.empty() ? Value() : Value::Text(field));
  }
  session_.Execute(
      fmt::format(
          "INSERT INTO {} ({}) VALUES ($1, $2, $3, $4, $5) ON CONFLICT (table_name) DO UPDATE "
          "SET {}",
          RecordsIn(table.schema), ForEachName(kRecordColumns, "{0}"),
          ForEachName({kRecordColumns.begin() + 1, kRecordColumns.end()}, "{0} = excluded.{0}")),
      std::move(values));
  by_schema_.at(absl::AsciiStrToLower(table.schema))[table.name] = record;
}

void ImportRecords::Forget(const QualifiedName& table) {
  session_.Execute(ForgettingSql(table));
  by_schema_.at(absl::AsciiStrToLower(table.schema)).erase(table.name);
}

std::string ImportRecords::ForgettingSql(const QualifiedName& table) {
  return fmt::format("DELETE FROM {} WHERE table_name = {}", RecordsIn(table.schema),
                     QuoteText(table.name));
}

ImportRecords::OfSchema ImportRecords::CommittedIn(const std::string& schema) const {
  OfSchema records;
  const std::string listed = fmt::format(
      "SELECT 1 FROM information_schema.tables WHERE lower(table_schema) = lower({}) AND "
      "table_name "
      "= '{}'",
      QuoteText(schema), kRecordsTable);
  if (!session_.CommittedRows(listed).empty()) {
    for (const Names& row :
         session_.CommittedRows("SELECT table_name, source, watermark FROM " + RecordsIn(schema))) {
      records[row[0]] = {row[1], row[2]};
    }
  }
  return records;
}

}  // namespace orrery::cli
