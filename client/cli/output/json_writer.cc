#include <algorithm>
#include <cmath>
#include <vector>

#include "client/cli/output/result_writer.h"
#include "proto/types/array.h"
#include "proto/types/json_scanner.h"
#include "proto/types/value_text.h"

namespace orrery::cli {
namespace {

class JsonWriter : public ResultWriter {
 public:
  explicit JsonWriter(const ResultStyle& style)
      : as_array_(style.format == Format::kJson), zone_(style.zone) {
    for (const Field& field : WithDistinctNames(style.schema, NameCase::kMatters)) {
      std::string& key = keys_.emplace_back(keys_.empty() ? "" : ",");
      AppendJsonString(field.name, key);
      key += ':';
    }
  }

  void Add(const Batch& rows, std::string& text) override {
    for (std::size_t row = 0; row < rows.row_count; ++row) {
      text += !as_array_ ? "{" : (empty_ ? "[\n{" : ",\n{");
      empty_ = false;
      for (std::size_t i = 0; i < keys_.size(); ++i) {
        text += keys_[i];
        AppendValue(rows.columns[i], row, text);
      }
      text += as_array_ ? "}" : "}\n";
    }
  }

  void Finish(std::string& text) override {
    if (as_array_) {
      text += empty_ ? "[]\n" : "\n]\n";
    }
  }

 private:
  void AppendValue(const Column& column, std::size_t row, std::string& text) const {
    const Type type = column.type();
    if (column.IsNull(row)) {
      text += "null";
    } else if (type.is_json()) {
      const std::size_t start = text.size();
      AppendValueText(column, row, zone_, text);
      // A line break can only lie between tokens, and each row takes one line.
      std::replace_if(
          text.begin() + start, text.end(), [](char c) { return c == '\n' || c == '\r'; }, ' ');
    } else if (type.is_array()) {
      Column elements(type.element());
      UnpackElements(column.values<std::string_view>()[row], elements);
      text += '[';
      for (std::size_t element = 0; element < elements.size(); ++element) {
        text += element == 0 ? "" : ",";
        AppendValue(elements, element, text);
      }
      text += ']';
    } else if (type.id == TypeId::kText) {
      AppendJsonString(column.values<std::string_view>()[row], text);
    } else if (type.holds_views()) {
      AppendJsonString(ValueText(column.ValueAt(row)), text);
    } else {
      const bool bare = type.is_exact_number() || type.id == TypeId::kBoolean ||
                        (type.is_float() && std::isfinite(column.values<double>()[row]));
      text += bare ? "" : "\"";
      AppendValueText(column, row, zone_, text);
      text += bare ? "" : "\"";
    }
  }

  bool as_array_;
  absl::TimeZone zone_;
  std::vector<std::string> keys_;
  bool empty_ = true;
};

}  // namespace

std::unique_ptr<ResultWriter> MakeJsonWriter(const ResultStyle& style) {
  return std::make_unique<JsonWriter>(style);
}

}  // namespace orrery::cli
