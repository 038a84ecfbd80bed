#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "proto/types/batch.h"
#include "storage/catalog/table_layout.h"

// On their way to and from files, rows travel in *stored form*: a Batch with one column for each of
// the table's, which holds either values or codes. More columns may follow, and are carried along.

namespace orrery {

/// Marks a column of codes. No SQL type is a bigint with a precision.
inline constexpr Type kCodeType{TypeId::kBigInt, 1};

[[nodiscard]] inline bool IsCoded(const Column& column) { return column.type() == kCodeType; }
[[nodiscard]] Column CodeColumn(std::span<const Code> codes);
[[nodiscard]] std::vector<Code> CodesOf(const Column& column);

/// `stored` is a visible column of the table, coded or not.
[[nodiscard]] Column ValuesOf(const TableLayout& layout, std::size_t column, const Column& stored);
[[nodiscard]] std::vector<Column> ValuesOf(const TableLayout& layout,
                                           std::span<const std::size_t> columns, const Batch& rows);

/// What a resident table's older rows hold in a column, in stored form.
[[nodiscard]] Column StoredAbsentValues(const TableLayout& layout, std::size_t column,
                                        std::size_t row_count);

/// As `Column::Slice`, but it shares the column's memory, all of which it keeps alive.
[[nodiscard]] Column SharedSlice(const Column& column, std::size_t first, std::size_t count);
[[nodiscard]] std::vector<Column> SharedSlices(std::span<const Column> columns, std::size_t first,
                                               std::size_t count);

/// Shares text with the pieces. Requires: at least one, all of one type.
[[nodiscard]] Column Concatenate(std::span<const Column> pieces);
/// Takes one column out of each piece: as codes if all are coded, else as values.
[[nodiscard]] std::vector<Column> ExtractParts(const TableLayout& layout, std::size_t column,
                                               std::span<Batch> pieces);
/// The same, joined.
[[nodiscard]] Column ExtractColumn(const TableLayout& layout, std::size_t column,
                                   std::span<Batch> pieces);
/// The same for all columns. Requires: at least one piece.
[[nodiscard]] Batch Concatenate(const TableLayout& layout, std::vector<Batch> pieces);
/// A copy that keeps no text of `rows` alive.
[[nodiscard]] Batch OwnedCopy(const Batch& rows);

/// The memory that the rows need, with their text wherever it lies.
[[nodiscard]] std::size_t MeasureRows(const Batch& rows);

/// One row of some columns, for messages: `7, Paris`.
[[nodiscard]] std::string KeyText(std::span<const Column> key, std::size_t row);

}  // namespace orrery
