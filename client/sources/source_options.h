#pragma once

#include <absl/time/time.h>

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace orrery::sources {

/// A longer row is refused, which is also what ends the search for a missing closing quote.
inline constexpr std::size_t kMaxRowBytes = std::size_t{16} << 20;
inline constexpr std::size_t kMaxColumns = 4096;

enum class FileFormat { kDetect, kCsv, kJsonLines, kParquet, kWorkbook };
enum class DateOrder { kUnknown, kDayFirst, kMonthFirst, kYearFirst };
enum class DecimalMark { kUnknown, kPoint, kComma };
enum class TotalsRows { kDetect, kSkip, kKeep };

/// How text becomes values.
struct ValueOptions {
  DateOrder date_order = DateOrder::kUnknown;
  DecimalMark decimal_mark = DecimalMark::kUnknown;
  /// Rounds a value that is finer than its column, instead of refusing it.
  bool round = false;
  /// Reads a database's NaN and infinite numerics, and dates that no calendar has, as NULL.
  bool invalid_as_null = false;
  /// For a timestamptz written without an offset.
  absl::TimeZone zone;
  /// The user chose `zone`, so an instant may become a time on its wall clock.
  bool is_zone_named = false;
};

struct SourceOptions {
  FileFormat format = FileFormat::kDetect;
  /// An iconv name. Empty means UTF-8, or UTF-16 after its byte-order mark.
  std::string encoding;
  ValueOptions values;

  std::optional<char> delimiter;
  std::optional<std::string> null_text;
  /// 0 for no header. The first row has the names. Without it, the values tell.
  std::optional<std::size_t> header_rows;
  /// Lines above the header. Without it, a title is recognised.
  std::optional<std::size_t> skip_lines;
  /// Reads a row whose fields are all empty as NULLs, instead of skipping it.
  bool keep_blank_rows = false;
  TotalsRows totals = TotalsRows::kDetect;
  /// The name or number of a workbook's sheet.
  std::string sheet;

  /// The statement that a database runs.
  std::string query;
  /// The table's columns, if it exists. They locate the header, or stand in for a missing one.
  std::vector<std::string> expected_columns;
  /// Copies a pipe to a temporary file, so that it can be read again.
  bool read_twice = false;
  /// The text in one piece.
  std::size_t piece_bytes = std::size_t{1} << 20;

  [[nodiscard]] bool has_header() const { return header_rows != 0; }
};

}  // namespace orrery::sources
