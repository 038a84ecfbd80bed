#include "server/postgres/copy/copy_writer.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "proto/types/copy_text.h"
#include "server/postgres/copy/binary_splitter.h"
#include "server/postgres/copy/copied_columns.h"
#include "server/postgres/values/big_endian.h"
#include "server/postgres/values/data_rows.h"
#include "server/postgres/values/encoded_column.h"

namespace orrery::postgres {
namespace {

constexpr std::string_view kCopyDataStart{"d\0\0\0\0", 5};

/// Of the message from `start` to the end of `out`.
void SetCopyDataLength(std::size_t start, std::string& out) {
  StoreBigEndian(static_cast<std::int32_t>(out.size() - start - 1), out.data() + start + 1);
}

}  // namespace

CopyWriter::CopyWriter(const CopyOptions& options, Schema columns, absl::TimeZone zone)
    : options_(options),
      columns_(std::move(columns)),
      zone_(zone),
      always_quoted_(options.quotes_all
                         ? std::vector(columns_.size(), true)
                         : ColumnsListed(columns_, "FORCE_QUOTE", options.force_quote)) {}

void CopyWriter::Begin(std::string& out) const {
  if (options_.header != CopyOptions::Header::kNone) {
    Batch names{1};
    for (const Field& field : columns_) {
      names.columns.push_back(Column::Repeat(Value::Text(field.name), 1));
    }
    AppendLines(names, std::vector(columns_.size(), false), out);
  }
}

void CopyWriter::Write(const Batch& rows, std::string& out) {
  if (options_.form != CopyOptions::Form::kBinary) {
    return AppendLines(rows, always_quoted_, out);
  }
  if (std::exchange(has_rows_, true)) {
    return AppendBinaryCopyRows(rows, out);
  }
  // Clients expect the header in the message of the first row.
  const std::size_t start = out.size();
  AppendBinaryCopyRows(rows.Slice(0, 1), out);
  out.insert(start + kCopyDataStart.size(), kBinaryCopyHeader);
  SetCopyDataLength(start, out);
  AppendBinaryCopyRows(rows.Slice(1, rows.row_count - 1), out);
}

void CopyWriter::End(std::string& out) const {
  if (options_.form == CopyOptions::Form::kBinary) {
    const std::size_t start = out.size();
    out.append(kCopyDataStart)
        .append(has_rows_ ? "" : kBinaryCopyHeader)
        .append(kBinaryCopyTrailer);
    SetCopyDataLength(start, out);
  }
}

void CopyWriter::AppendLines(const Batch& rows, const std::vector<bool>& quoted,
                             std::string& out) const {
  std::vector<EncodedColumn> texts;
  texts.reserve(rows.columns.size());
  for (const Column& column : rows.columns) {
    texts.emplace_back(column, Format::kText, zone_);
  }
  for (std::size_t row = 0; row < rows.row_count; ++row) {
    const std::size_t start = out.size();
    out += kCopyDataStart;
    for (std::size_t column = 0; column < texts.size(); ++column) {
      if (column > 0) {
        out += options_.delimiter;
      }
      if (texts[column].IsNull(row)) {
        out += options_.null;
      } else if (options_.form == CopyOptions::Form::kCsv) {
        AppendCsvField(texts[column][row], quoted[column], out);
      } else {
        AppendEscaped(texts[column][row], out, options_.delimiter);
      }
    }
    out += '\n';
    SetCopyDataLength(start, out);
  }
}

void CopyWriter::AppendCsvField(std::string_view value, bool is_quoted, std::string& out) const {
  const char quote = options_.quote;
  const auto is_syntax = [&](char c) {
    return c == options_.delimiter || c == quote || c == '\n' || c == '\r';
  };
  if (!is_quoted && value != options_.null && (columns_.size() > 1 || value != "\\.") &&
      std::ranges::none_of(value, is_syntax)) {
    out += value;
    return;
  }
  out += quote;
  for (const char c : value) {
    if (c == quote || c == options_.escape) {
      out += options_.escape;
    }
    out += c;
  }
  out += quote;
}

}  // namespace orrery::postgres
