#include "client/sources/csv/csv_source.h"

#include <mutex>
#include <utility>

#include "client/sources/counted.h"
#include "client/sources/csv/chunk_parser.h"
#include "client/sources/csv/csv_layout.h"
#include "client/sources/csv/csv_syntax.h"
#include "client/sources/csv/totals.h"
#include "client/sources/values/number_spelling.h"
#include "proto/types/error.h"
#include "proto/types/time_text.h"

namespace orrery::sources {
namespace {

class CsvSource : public Source {
 public:
  CsvSource(TextFile text, const SourceOptions& options, CsvOrigin origin,
            const std::set<std::size_t>& durations = {}, std::vector<std::string> notes = {})
      : text_(std::move(text)),
        options_(options),
        layout_(FindCsvLayout(text_, options, origin)),
        notes_(std::move(notes)) {
    if (layout_.names.empty()) {
      Fail(ErrorCode::kInvalidArgument, "{} is empty: it has no header.", text_.file().name());
    }
    if (layout_.names.size() > kMaxColumns) {
      Fail(ErrorCode::kInvalidArgument, "{} has {} columns, but the limit is {}.",
           text_.file().name(), layout_.names.size(), kMaxColumns);
    }
    for (std::size_t field = 0; field < layout_.names.size(); ++field) {
      if (!layout_.names[field].empty()) {
        columns_.push_back({.name = layout_.names[field]});
        field_of_column_.push_back(field);
      }
    }
    if (options.totals == TotalsRows::kDetect) {
      const SkippedRows totals = FindLeadingTotals(text_, layout_);
      layout_.preamble_lines +=
          CountLines(text_.head().substr(layout_.preamble_bytes, totals.bytes), layout_.shape);
      layout_.preamble_bytes += totals.bytes;
      notes_.insert(notes_.end(), totals.notes.begin(), totals.notes.end());
    }
    if (options.totals != TotalsRows::kKeep) {
      CheckSubtotals(text_, layout_);
    }
    if (layout_.shape.is_sheet && options.expected_columns.empty()) {
      FindNumbersStoredAsText();
      FindClocks(durations);
    }
  }

  [[nodiscard]] std::string name() const override { return text_.file().name(); }
  [[nodiscard]] const std::vector<SourceColumn>& columns() const override { return columns_; }
  [[nodiscard]] std::string_view line_word() const override {
    return layout_.shape.is_sheet ? "row" : "line";
  }
  [[nodiscard]] std::uint64_t first_line() const override { return layout_.preamble_lines + 1; }
  [[nodiscard]] std::uint64_t extent() const override { return text_.file().size(); }
  [[nodiscard]] DecimalMark usual_mark() const override {
    if (layout_.shape.delimiter == ';') {
      return DecimalMark::kComma;
    }
    return layout_.shape.delimiter == ',' && !layout_.shape.is_sheet ? DecimalMark::kPoint
                                                                     : DecimalMark::kUnknown;
  }

  PieceReader Read(const std::vector<ColumnRequest>& requests) override {
    std::vector<ColumnRequest> fields = requests;
    for (ColumnRequest& field : fields) {
      field.position = field_of_column_[field.position];
    }
    const auto look_ahead = [this](const std::vector<ColumnRequest>& as_text) {
      return Parse(text_.LookAhead(layout_.preamble_bytes, Cutter()),
                   std::make_shared<Conventions>(as_text, options_.values),
                   std::make_shared<CsvTally>());
    };
    tally_ = std::make_shared<CsvTally>();
    conventions_ = std::make_shared<Conventions>(fields, options_.values, look_ahead, usual_mark());
    return Parse(text_.Read(layout_.preamble_bytes, Cutter()), conventions_, tally_);
  }

  [[nodiscard]] std::vector<std::string> Notes() const override {
    std::vector<std::string> notes = notes_;
    for (const auto& more :
         {footer_.notes, conventions_ ? conventions_->Notes() : std::vector<std::string>()}) {
      notes.insert(notes.end(), more.begin(), more.end());
    }
    if (layout_.lacks_header) {
      notes.emplace_back(
          "The first row looks like the others, so it was loaded as data. If it has the names of "
          "the columns, pass --header-rows 1.");
    }
    const auto note = [&](std::uint64_t count, std::string_view noun, std::string_view sentence) {
      if (count > 0) {
        notes.push_back(fmt::format(fmt::runtime(sentence), Counted(count, noun)));
      }
    };
    note(layout_.title_lines, line_word(), "Skipped {} above the header.");
    note(tally_->header_rows, "row", "Skipped {} in which the header is repeated.");
    note(tally_->totals_rows, "row", "Skipped {} of totals.");
    note(tally_->blank_rows, "row",
         "Skipped {} of empty fields. --keep-blank-rows loads such rows as NULLs.");
    note(tally_->short_rows, "row", "{} ended early; the missing fields were read as empty.");
    note(tally_->null_words, "value",
         "Loaded {} spelled NULL or \\N as text. If that means NULL, name it with --null.");
    return notes;
  }

 private:
  void ForEachCell(const std::function<void(std::size_t column, std::string_view)>& visit) const {
    const TextFile::Chunks chunks = text_.LookAhead(layout_.preamble_bytes, Cutter());
    RawRow row;
    while (const std::optional<Chunk> chunk = chunks()) {
      for (std::string_view text = chunk->text; !text.empty();) {
        TakeRow(text, layout_.shape.delimiter, row);
        row.fields.resize(layout_.names.size());
        for (std::size_t i = 0; i < columns_.size() && row.text != layout_.shape.header; ++i) {
          visit(i, row.fields[field_of_column_[i]]);
        }
      }
    }
  }

  /// Only a cell that is formatted as a time stands as a clock reading without quotes.
  void FindClocks(const std::set<std::size_t>& durations) {
    ForEachCell([&](std::size_t column, std::string_view field) {
      std::optional<Type>& type = columns_[column].type;
      if (field.empty() || type == kTextType || TrimmedValue(field) == options_.null_text) {
        return;
      }
      if (field.find(':') == field.npos || field.find('-', 1) != field.npos ||
          field.find_first_not_of("-0123456789:.") != field.npos) {
        type = kTextType;
      } else if (durations.contains(field_of_column_[column]) || !ParseTimeOfDay(field)) {
        type = kIntervalType;
      } else if (!type) {
        type = kTimeType;
      }
    });
    for (SourceColumn& column : columns_) {
      column.type = column.type == kTextType ? std::nullopt : column.type;
    }
  }

  void FindNumbersStoredAsText() {
    ForEachCell([&](std::size_t column, std::string_view field) {
      if (!columns_[column].holds_strings && IsQuoted(field)) {
        const std::string value = TrimmedValue(field);
        columns_[column].holds_strings =
            value != options_.null_text && ReadNumberWithEitherMark(value);
      }
    });
    for (const SourceColumn& column : columns_) {
      if (column.holds_strings) {
        notes_.push_back(fmt::format(
            "Column {} is text because the sheet stores numbers in it as text.", column.name));
      }
    }
  }

  [[nodiscard]] ChunkReader::Cutter Cutter() const {
    return [this](std::string_view text) { return WholeRowBytes(text, layout_.shape.delimiter); };
  }

  [[nodiscard]] PieceReader Parse(const TextFile::Chunks& chunks,
                                  const std::shared_ptr<Conventions>& conventions,
                                  const std::shared_ptr<CsvTally>& tally) const {
    return [=, this]() -> PieceTask {
      std::optional<Chunk> chunk = chunks();
      if (!chunk) {
        return {};
      }
      if (chunk->last && options_.totals != TotalsRows::kKeep) {
        std::call_once(footer_once_, [&] { footer_ = FindFooter(chunk->text, text_, layout_); });
        chunk->text.remove_suffix(std::min(footer_.bytes, chunk->text.size()));
      }
      return [=, this] {
        return ParseCsvChunk(*chunk, layout_, options_.null_text, *conventions, *tally);
      };
    };
  }

  TextFile text_;
  SourceOptions options_;
  CsvLayout layout_;
  std::vector<std::string> notes_;
  mutable std::once_flag footer_once_;
  mutable SkippedRows footer_;
  std::shared_ptr<Conventions> conventions_;
  std::vector<SourceColumn> columns_;
  std::vector<std::size_t> field_of_column_;
  std::shared_ptr<CsvTally> tally_ = std::make_shared<CsvTally>();
};

}  // namespace

std::unique_ptr<Source> OpenCsv(TextFile text, const SourceOptions& options) {
  return std::make_unique<CsvSource>(std::move(text), options, CsvOrigin::kFile);
}

std::unique_ptr<Source> OpenSheetText(std::shared_ptr<InputFile> file, SourceOptions options,
                                      const std::set<std::size_t>& durations,
                                      std::vector<std::string> notes) {
  options.delimiter = ',';
  options.encoding.clear();
  return std::make_unique<CsvSource>(TextFile(std::move(file), options), options, CsvOrigin::kSheet,
                                     durations, std::move(notes));
}

}  // namespace orrery::sources
