#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "client/sources/source.h"
#include "client/sources/values/conventions.h"
#include "client/sources/values/value_reader.h"

namespace orrery::sources {

/// Fills the requested columns of one piece, in any order, and takes out the rows that are bad.
class PieceBuilder {
 public:
  /// Every value must be set, by one of the calls below or through `column`.
  PieceBuilder(Conventions& conventions, std::size_t row_count);

  [[nodiscard]] Column& column(std::size_t index) { return rows_.columns[index]; }

  /// For a row without a value. A neighbour's number keeps the column's range, and so its size on
  /// the wire, small.
  template <typename T>
  [[nodiscard]] static T Harmless(const T* values, std::size_t row) {
    return row > 0 && std::is_same_v<T, std::int64_t> ? values[row - 1] : T{};
  }

  void SetNull(std::size_t column, std::size_t row);
  /// Reads any spelling. A text column keeps a copy. Blank text is NULL, unless `TakesAnyText`.
  void SetFromText(std::size_t column, std::size_t row, std::string_view text,
                   Spelling spelling = Spelling::kAny);
  /// `parse` appends the value of `text` to the column that it is given, or returns why it cannot.
  void SetParsed(std::size_t column, std::size_t row, std::string_view text,
                 absl::FunctionRef<std::string(Column&)> parse);
  /// Keeps the first reason given for a row.
  void Refuse(std::size_t column, std::size_t row, std::string reason);
  void RefuseRow(std::size_t row, std::string reason);

  /// Calls `describe` for each bad row, in order, to set its text and correct its line, which
  /// starts as its row number.
  [[nodiscard]] Piece Finish(const std::function<void(std::size_t row, BadRow&)>& describe = {});

 private:
  void SetHarmless(std::size_t column, std::size_t row);
  bool SetFromTidyText(std::size_t column, std::size_t row, std::string_view text, char point);

  Conventions& conventions_;
  Batch rows_;
  std::vector<Column> scratch_;
  std::map<std::size_t, BadRow> bad_rows_;
};

}  // namespace orrery::sources
