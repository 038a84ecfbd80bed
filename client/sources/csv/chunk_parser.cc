#include "client/sources/csv/chunk_parser.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "client/sources/csv/csv_syntax.h"
#include "client/sources/values/number_spelling.h"
#include "client/sources/values/piece_builder.h"
#include "client/sources/values/tidy_parser.h"
#include "client/sources/values/value_reader.h"

namespace orrery::sources {
namespace {

/// Columns are read one at a time, over so few rows that their text stays in the L1 cache.
constexpr std::size_t kRowsAtOnce = 128;

bool IsNullWord(std::string_view text) { return text == "NULL" || text == "\\N"; }

/// A row's first word rules it out, unless that is the header's or has a byte-order mark.
bool MayRepeatHeader(const FieldTable& table, const CsvShape& shape) {
  const std::string& header = shape.header;
  constexpr std::size_t kWordBytes = sizeof(std::uint64_t);
  if (header.empty()) {
    return false;
  }
  const std::size_t unused_bits = 8 * (kWordBytes - std::min(header.size(), kWordBytes));
  const std::uint64_t first_word = tidy::LoadWord((header + std::string(kWordBytes, ' ')).data());
  for (std::size_t row = 0; row < table.row_count; ++row) {
    const char* const start = table.text + table.starts[row * table.entries_per_row];
    const std::uint64_t word = tidy::LoadWord(start);
    if ((word ^ first_word) << unused_bits == 0 || (word & 0xFF'FFFF) == 0xBF'BBEF) [[unlikely]] {
      const std::string_view last = table.Field(row, shape.field_count - 1);
      if (std::string_view(start, last.end()).ends_with(header)) {
        return true;
      }
    }
  }
  return false;
}

class ChunkParser {
 public:
  ChunkParser(const Chunk& chunk, const CsvLayout& layout,
              const std::optional<std::string>& null_text, Conventions& conventions,
              FieldTable table)
      : chunk_(chunk),
        layout_(layout),
        null_text_(null_text),
        conventions_(conventions),
        table_(std::move(table)),
        builder_(conventions, table_.row_count) {}

  Piece Parse(CsvTally& tally) {
    const std::vector<ColumnRequest>& requests = conventions_.requests();
    for (std::size_t first = 0; first < table_.row_count; first += kRowsAtOnce) {
      const std::size_t end = std::min(first + kRowsAtOnce, table_.row_count);
      for (std::size_t column = 0; column < requests.size(); ++column) {
        if (requests[column].type.id == TypeId::kText) {
          ReadTexts(column, first, end);
        } else {
          ReadValues(column, first, end);
        }
      }
    }
    for (std::size_t column = 0; column < requests.size(); ++column) {
      if (requests[column].type.id == TypeId::kText) {
        builder_.column(column).KeepAlive(chunk_.memory);
      }
    }
    CheckMargins();
    tally.blank_rows += table_.blank_rows;
    tally.short_rows += table_.short_rows;
    tally.totals_rows += table_.totals_rows;
    tally.header_rows += table_.header_rows;
    tally.null_words += null_words_;
    return Finish();
  }

 private:
  /// Sets each value that `parse` reads, and leaves the rest to `ReadUntidy`.
  template <typename T, typename Parse>
  void ReadRows(std::size_t column, std::size_t first, std::size_t end, Parse parse) {
    T* const values = builder_.column(column).mutable_values<T>().data();
    const bool empty_is_null = !null_text_ && conventions_.requests()[column].nullable;
    std::uint8_t* nulls = nullptr;
    const char* const text = table_.text;
    const std::size_t step = table_.entries_per_row;
    const std::uint32_t* start = &table_.starts[first * step + Position(column)];
    for (std::size_t row = first; row < end; ++row, start += step) {
      const std::string_view field(text + start[0], start[1] - start[0] - 1);
      if (T value; field.empty() && empty_is_null) {
        nulls = nulls != nullptr ? nulls : builder_.column(column).mutable_nulls().data();
        nulls[row] = 1;
        values[row] = PieceBuilder::Harmless(values, row);
      } else if (parse(field, value)) [[likely]] {
        values[row] = value;
      } else {
        ReadUntidy(column, row, field);
      }
    }
  }

  void ReadValues(std::size_t column, std::size_t first, std::size_t end) {
    const bool utc = conventions_.options().zone == absl::TimeZone();
    WithTidyParser(builder_.column(column).type(), conventions_.tidy_point(column), utc,
                   [&]<typename T>(auto parse) {
                     if (!null_text_ && !table_.has_quotes) {
                       ReadRows<T>(column, first, end, parse);
                       return;
                     }
                     ReadRows<T>(column, first, end, [&](std::string_view field, T& value) {
                       return field != null_text_ && parse(WithoutQuotes(field), value);
                     });
                   });
  }

  void ReadTexts(std::size_t column, std::size_t first, std::size_t end) {
    using Text = std::string_view;
    const std::uint32_t max_length = builder_.column(column).type().max_length;
    const std::size_t max_bytes = layout_.padded || layout_.shape.is_sheet
                                      ? 0
                                      : (max_length == 0 ? kMaxRowBytes : max_length);
    const Text null_text = null_text_ ? Text(*null_text_) : "NULL";
    const char null_start = null_text.empty() ? '\\' : null_text.front();
    const bool has_quotes = table_.has_quotes;
    ReadRows<Text>(column, first, end, [=](Text field, Text& value) {
      value = field;
      if (field.size() - 1 >= max_bytes) {
        return false;
      }
      if (has_quotes && (field.front() == '"' || field.front() == ' ')) {
        value = WithoutQuotes(field);
        return value.find('"') == value.npos && field.front() == '"' && field != null_text;
      }
      // The first byte rules out nearly every value without a branch on its length.
      return (field.front() != null_start && field.front() != '\\') ||
             (field != null_text && field != "\\N");
    });
  }

  static std::string_view WithoutQuotes(std::string_view field) {
    const bool quoted = field.size() >= 2 && field.front() == '"' && field.back() == '"';
    return quoted ? field.substr(1, field.size() - 2) : field;
  }

  void ReadCell(std::size_t column, std::size_t row, std::string_view field) {
    const std::string_view text = Unquote(field, buffer_);
    if (field.empty() || text == null_text_) {
      builder_.SetNull(column, row);
    } else if (field == kUncalculatedCell) {
      builder_.Refuse(column, row,
                      "The cell has a formula, but no saved result. Open the workbook in a "
                      "spreadsheet program and save it again.");
    } else if (field.starts_with('#')) {
      builder_.Refuse(column, row,
                      fmt::format("The cell holds the error {0}. Mend it, or pass --null '{0}' to "
                                  "load it as NULL.",
                                  field));
    } else if (!null_text_ && IsNullWord(text) && !TakesAnyText(builder_.column(column).type())) {
      builder_.SetNull(column, row);
    } else {
      builder_.SetFromText(column, row, text,
                           IsQuoted(field) ? Spelling::kAny : Spelling::kProgram);
    }
  }

  [[gnu::noinline]] void ReadUntidy(std::size_t column, std::size_t row, std::string_view field) {
    if (layout_.shape.is_sheet) {
      ReadCell(column, row, field);
      return;
    }
    const bool is_text = TakesAnyText(builder_.column(column).type());
    if (layout_.padded) {
      field = TrimPadding(field);
    }
    if (null_text_ ? field == *null_text_ : field.empty()) {
      builder_.SetNull(column, row);
      return;
    }
    const std::string_view text = Unquote(field, buffer_);
    if (is_text) {
      null_words_ += !null_text_ && IsNullWord(field) ? 1 : 0;
    } else if (const auto word = TrimPadding(text);
               null_text_ ? word == null_text_ : IsNullWord(word)) {
      builder_.SetNull(column, row);
      return;
    }
    builder_.SetFromText(column, row, text);
  }

  [[nodiscard]] std::size_t Position(std::size_t column) const {
    return conventions_.requests()[column].position;
  }

  void CheckMargins() {
    for (std::size_t field = 0; field < layout_.names.size(); ++field) {
      for (std::size_t row = 0; layout_.names[field].empty() && row < table_.row_count; ++row) {
        if (const std::string_view text = table_.Field(row, field); !IsBlank(text)) {
          builder_.RefuseRow(row, fmt::format("Field {} holds {}, but has no name in the header.",
                                              field + 1, Quoted(text)));
        }
      }
    }
  }

  Piece Finish() {
    const char* counted = chunk_.text.data();
    std::uint64_t line = 0;
    RawRow raw;
    Piece piece = builder_.Finish([&](std::size_t row, BadRow& bad) {
      std::string_view rest(table_.Field(row, 0).data(), chunk_.text.end());
      line += CountLines({counted, rest.data()}, layout_.shape);
      counted = rest.data();
      TakeRow(rest, layout_.shape.delimiter, raw);
      bad.line = line;
      bad.text = raw.text;
    });
    std::ranges::move(table_.bad_rows, std::back_inserter(piece.bad_rows));
    std::ranges::sort(piece.bad_rows, {}, &BadRow::line);
    piece.line_count = table_.line_count;
    piece.progress = chunk_.file_bytes;
    return piece;
  }

  const Chunk& chunk_;
  const CsvLayout& layout_;
  const std::optional<std::string>& null_text_;
  Conventions& conventions_;
  FieldTable table_;
  PieceBuilder builder_;
  std::string buffer_;
  std::uint64_t null_words_ = 0;
};

}  // namespace

Piece ParseCsvChunk(const Chunk& chunk, const CsvLayout& layout,
                    const std::optional<std::string>& null_text, Conventions& conventions,
                    CsvTally& tally) {
  if (chunk.overlong) {
    return {.bad_rows = {{.reason = fmt::format("The row is longer than the limit of {} MiB. Is a "
                                                "quote opened in it and never closed?",
                                                kMaxRowBytes >> 20),
                          .fatal = true}}};
  }
  if (std::optional<BadRow> invalid = FindInvalidUtf8(chunk.text)) {
    return {.bad_rows = {std::move(*invalid)}};
  }
  std::optional<FieldTable> table;
  if (!layout.shape.is_sheet && !layout.shape.skip_totals && !chunk.text.empty()) {
    table = SplitRegularChunk(chunk.text, layout.shape);
  }
  if (table && MayRepeatHeader(*table, layout.shape)) {
    table.reset();
  }
  return ChunkParser(chunk, layout, null_text, conventions,
                     table ? std::move(*table) : SplitAnyChunk(chunk.text, layout.shape))
      .Parse(tally);
}

}  // namespace orrery::sources
