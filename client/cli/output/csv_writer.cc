#include <algorithm>
#include <utility>

#include "client/cli/output/result_writer.h"
#include "proto/types/value_text.h"

namespace orrery::cli {
namespace {

void AppendQuoted(std::string_view prefix, std::string_view value, std::string& text) {
  text.append("\"").append(prefix);
  for (const char c : value) {
    text.append(c == '"' ? 2 : 1, c);
  }
  text += '"';
}

bool MayRunAsFormula(std::string_view value) {
  const std::size_t first = value.find_first_not_of(' ');
  if (first == value.npos) {
    return false;
  }
  value.remove_prefix(first);
  return std::ranges::any_of(std::initializer_list<std::string_view>{"=", "+", "-", "@", "\t", "\r",
                                                                     "\n", "＝", "＋", "－", "＠"},
                             [&](std::string_view start) { return value.starts_with(start); });
}

class CsvWriter : public ResultWriter {
 public:
  explicit CsvWriter(ResultStyle style) : style_(std::move(style)) {}

  void Add(const Batch& rows, std::string& text) override {
    Begin(text);
    for (std::size_t row = 0; row < rows.row_count; ++row) {
      for (const Column& column : rows.columns) {
        text.append(&column == rows.columns.data() ? 0 : 1, ',');
        if (column.IsNull(row)) {
          continue;
        }
        if (column.type().id == TypeId::kText) {
          AppendText(column.values<std::string_view>()[row], text);
        } else if (column.type().holds_views()) {
          AppendText(ValueText(column.ValueAt(row), style_.zone), text);
        } else {
          AppendValueText(column, row, style_.zone, text);
        }
      }
      text += '\n';
    }
  }

  void Finish(std::string& text) override { Begin(text); }

 private:
  void Begin(std::string& text) {
    if (std::exchange(begun_, true)) {
      return;
    }
    for (const Field& field : style_.schema) {
      text.append(&field == style_.schema.data() ? 0 : 1, ',');
      AppendText(field.name, text);
    }
    text += '\n';
  }

  void AppendText(std::string_view value, std::string& text) const {
    if (style_.format == Format::kCsv) {
      AppendCsvField(value, text);
    } else if (MayRunAsFormula(value)) {
      AppendQuoted("'", value, text);
    } else if (value.find_first_of(";\t") != value.npos) {
      // Where these separate cells, a formula could start after one.
      AppendQuoted("", value, text);
    } else {
      AppendCsvField(value, text);
    }
  }

  ResultStyle style_;
  bool begun_ = false;
};

}  // namespace

void AppendCsvField(std::string_view value, std::string& text) {
  const auto is_special = [](char c) { return c == ',' || c == '"' || c == '\n' || c == '\r'; };
  if (value.empty() || value.front() == ' ' || std::ranges::any_of(value, is_special)) {
    AppendQuoted("", value, text);
  } else {
    text += value;
  }
}

std::unique_ptr<ResultWriter> MakeCsvWriter(const ResultStyle& style) {
  return std::make_unique<CsvWriter>(style);
}

}  // namespace orrery::cli
