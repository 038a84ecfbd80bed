#include "storage/rows/row_encoder.h"

#include <algorithm>
#include <array>

#include "proto/types/error.h"
#include "proto/types/sql_states.h"
#include "storage/keys/dictionary.h"
#include "storage/rows/stored_rows.h"

namespace orrery {
namespace {

Column InternColumns(const TableLayout& layout, std::span<const std::size_t> columns,
                     const Batch& values, KeyStore& store) {
  std::vector<Code> codes(values.row_count);
  try {
    store.Intern(ValuesOf(layout, columns, values), codes);
  } catch (const Error& error) {
    Fail(error.kind(), "Cannot hold the distinct values of \"{}\" in table \"{}\". {}",
         layout.ColumnNames(columns), layout.definition.name, error.what());
  }
  return CodeColumn(codes);
}

Column EncodeColumn(const TableLayout& layout, std::size_t column, const Batch& values) {
  KeyStore* store = layout.key_stores[column].get();
  if (const ForeignKey* key = layout.OrdinalsIn(column)) {
    return InternColumns(layout, key->columns, values, *store);
  }
  const Column& plain = values.columns[column];
  if (layout.HasDictionary(column)) {
    if (const auto codes = CodeIfRepetitive(plain, *store)) {
      return CodeColumn(*codes);
    }
  } else if (store != nullptr) {
    return InternColumns(layout, {&column, 1}, values, *store);
  }
  if (plain.type().physical() != Physical::kText) {
    return plain;
  }
  // The text may lie in a message that is far larger, and that no budget counts.
  Column copy(plain.type());
  copy.AppendColumn(plain);
  return copy;
}

}  // namespace

Batch EncodeRows(const TableLayout& layout, const Batch& values, const TaskContext& context) {
  Batch stored{values.row_count, std::vector<Column>(layout.column_count())};
  if (layout.keys) {
    // First, so that a table that references itself numbers its keys in the order of its rows.
    stored.columns.push_back(
        InternColumns(layout, layout.definition.primary_key, values, *layout.keys));
  }
  context.ParallelFor(layout.column_count(), [&](std::size_t column, std::size_t) {
    stored.columns[column] = EncodeColumn(layout, column, values);
  });
  return stored;
}

void CheckNotNull(const TableLayout& layout, std::size_t column, const Column& values) {
  const ColumnDefinition& declared = layout.definition.columns[column];
  if (declared.not_null && std::ranges::count(values.nulls(), 1) > 0) {
    Fail(sqlstate::kNotNullViolation,
         "A NULL value in column \"{}\" of table \"{}\" violates its not-null constraint.",
         declared.name, layout.definition.name);
  }
}

Batch KeepOldValues(const TableLayout& layout, const Batch& stored,
                    std::span<const std::size_t> missing, std::span<const std::uint32_t> old_rows,
                    const std::function<Column(std::size_t column)>& read_old,
                    const TaskContext& context) {
  std::vector<std::uint32_t> sources(old_rows.size());
  for (std::size_t row = 0; row < sources.size(); ++row) {
    sources[row] = old_rows[row] == Column::kNoRow ? row : stored.row_count + old_rows[row];
  }
  Batch values{stored.row_count};
  for (std::size_t column = 0; column < layout.definition.visible_column_count(); ++column) {
    if (std::ranges::count(missing, column) == 0) {
      values.columns.push_back(ValuesOf(layout, column, stored.columns[column]));
    } else {
      const std::array choices = {ValuesOf(layout, column, stored.columns[column]),
                                  read_old(column)};
      values.columns.push_back(Concatenate(choices).Take(sources));
      CheckNotNull(layout, column, values.columns.back());
    }
  }
  return EncodeRows(layout, values, context);
}

}  // namespace orrery
