#include "client/sources/values/piece_builder.h"

#include <array>
#include <utility>

#include "client/sources/values/number_spelling.h"
#include "client/sources/values/tidy_parser.h"

namespace orrery::sources {

PieceBuilder::PieceBuilder(Conventions& conventions, std::size_t row_count)
    : conventions_(conventions), rows_{.row_count = row_count} {
  for (const ColumnRequest& request : conventions.requests()) {
    // jsonb travels as text, so the text that was checked is sent as it is.
    rows_.columns.push_back(
        Column::Uninitialized(request.type == kJsonbType ? kJsonType : request.type, row_count));
    scratch_.emplace_back(request.type);
  }
}

void PieceBuilder::SetHarmless(std::size_t column, std::size_t row) {
  Column& values = rows_.columns[column];
  VisitPhysical(values.type(), [&]<typename T>() {
    T* const slots = values.mutable_values<T>().data();
    slots[row] = Harmless(slots, row);
  });
}

void PieceBuilder::SetNull(std::size_t column, std::size_t row) {
  if (!conventions_.requests()[column].nullable) {
    Refuse(column, row, "The value is missing, and the column cannot be NULL.");
    return;
  }
  SetHarmless(column, row);
  rows_.columns[column].mutable_nulls()[row] = 1;
}

bool PieceBuilder::SetFromTidyText(std::size_t column, std::size_t row, std::string_view text,
                                   char point) {
  constexpr std::size_t kMaxTidyBytes = 36;
  Column& values = rows_.columns[column];
  if (text.size() > kMaxTidyBytes || values.type().holds_views()) {
    return false;
  }
  std::array<char, kMaxTidyBytes + kTidyPadding> padded{};
  text = {padded.data(), text.copy(padded.data(), kMaxTidyBytes)};
  bool parsed = false;
  WithTidyParser(
      values.type(), point, conventions_.options().zone == absl::TimeZone(),
      [&]<typename T>(auto parse) { parsed = parse(text, values.mutable_values<T>()[row]); });
  return parsed;
}

void PieceBuilder::SetFromText(std::size_t column, std::size_t row, std::string_view text,
                               Spelling spelling) {
  Column& values = rows_.columns[column];
  const Type type = values.type();
  if (type.id == TypeId::kText) {
    if (type.max_length == 0 || text.size() <= type.max_length) {
      values.mutable_values<std::string_view>()[row] = values.StoreText(text);
      return;
    }
  } else if (!TakesAnyText(type) && TrimPadding(text).empty()) {
    SetNull(column, row);
    return;
  } else if (SetFromTidyText(
                 column, row, text,
                 spelling == Spelling::kProgram ? '.' : conventions_.tidy_point(column))) {
    return;
  }
  SetParsed(column, row, text, [&](Column& parsed) {
    return ReadValue(text, conventions_, column, parsed, spelling);
  });
}

void PieceBuilder::SetParsed(std::size_t column, std::size_t row, std::string_view text,
                             absl::FunctionRef<std::string(Column&)> parse) {
  Column& values = rows_.columns[column];
  Column& parsed = scratch_[column];
  parsed.Truncate(0);
  if (std::string reason = parse(parsed); !reason.empty()) {
    Refuse(column, row, std::move(reason));
    return;
  }
  VisitPhysical(values.type(), [&]<typename T>() {
    T value = parsed.values<T>().front();
    if constexpr (std::is_same_v<T, std::string_view>) {
      value = values.StoreText(values.type() == kJsonType ? text : value);
    }
    values.mutable_values<T>()[row] = value;
  });
}

void PieceBuilder::Refuse(std::size_t column, std::size_t row, std::string reason) {
  SetHarmless(column, row);
  bad_rows_.try_emplace(row, BadRow{row, conventions_.requests()[column].name, std::move(reason)});
}

void PieceBuilder::RefuseRow(std::size_t row, std::string reason) {
  bad_rows_.try_emplace(row, BadRow{.line = row, .reason = std::move(reason)});
}

Piece PieceBuilder::Finish(const std::function<void(std::size_t row, BadRow&)>& describe) {
  Piece piece{.line_count = rows_.row_count};
  if (bad_rows_.empty()) {
    piece.rows = std::move(rows_);
    return piece;
  }
  std::vector<std::uint32_t> good_rows;
  for (std::size_t row = 0; row < rows_.row_count; ++row) {
    if (!bad_rows_.contains(row)) {
      good_rows.push_back(row);
    }
  }
  piece.rows = rows_.Take(good_rows);
  for (auto& [row, bad] : bad_rows_) {
    if (describe) {
      describe(row, bad);
    }
    piece.bad_rows.push_back(std::move(bad));
  }
  return piece;
}

}  // namespace orrery::sources
