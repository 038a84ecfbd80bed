#include "client/sources/csv/csv_source.h"

#include <utility>

#include "client/sources/counted.h"
#include "client/sources/csv/chunk_parser.h"
#include "client/sources/csv/csv_layout.h"
#include "client/sources/csv/csv_syntax.h"
#include "proto/types/error.h"

namespace orrery::sources {
namespace {

class CsvSource : public Source {
 public:
  CsvSource(TextFile text, const SourceOptions& options)
      : text_(std::move(text)), options_(options), layout_(FindCsvLayout(text_.head(), options)) {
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
  }

  [[nodiscard]] std::string name() const override { return text_.file().name(); }
  [[nodiscard]] const std::vector<SourceColumn>& columns() const override { return columns_; }
  [[nodiscard]] std::string_view line_word() const override { return "line"; }
  [[nodiscard]] std::uint64_t first_line() const override { return layout_.preamble_lines + 1; }
  [[nodiscard]] std::uint64_t extent() const override { return text_.file().size(); }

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
    return Parse(text_.Read(layout_.preamble_bytes, Cutter()),
                 std::make_shared<Conventions>(fields, options_.values, look_ahead,
                                               layout_.shape.delimiter == ';'),
                 tally_);
  }

  [[nodiscard]] std::vector<std::string> Notes() const override {
    std::vector<std::string> notes;
    const auto note = [&](std::uint64_t count, std::string_view noun, std::string_view sentence) {
      if (count > 0) {
        notes.push_back(fmt::format(fmt::runtime(sentence), Counted(count, noun)));
      }
    };
    note(layout_.title_lines, "line", "Skipped {} above the header.");
    note(tally_->blank_rows, "row",
         "Skipped {} of empty fields. --keep-blank-rows loads such rows as NULLs.");
    note(tally_->short_rows, "row", "{} ended early; the missing fields were read as empty.");
    note(tally_->null_words, "value",
         "Loaded {} spelled NULL or \\N as text. If that means NULL, name it with --null.");
    return notes;
  }

 private:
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
      return [=, this] {
        return ParseCsvChunk(*chunk, layout_, options_.null_text, *conventions, *tally);
      };
    };
  }

  TextFile text_;
  SourceOptions options_;
  CsvLayout layout_;
  std::vector<SourceColumn> columns_;
  std::vector<std::size_t> field_of_column_;
  std::shared_ptr<CsvTally> tally_ = std::make_shared<CsvTally>();
};

}  // namespace

std::unique_ptr<Source> OpenCsv(TextFile text, const SourceOptions& options) {
  return std::make_unique<CsvSource>(std::move(text), options);
}

}  // namespace orrery::sources
