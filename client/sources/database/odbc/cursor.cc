#include "client/sources/database/odbc/cursor.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <iterator>
#include <optional>
#include <utility>

#include "client/sources/source_options.h"
#include "proto/types/copy_text.h"
#include "proto/types/error.h"

namespace orrery::sources::odbc {
namespace {

constexpr std::size_t kBlockBytes = std::size_t{1} << 20;
constexpr std::size_t kMaxBlockRows = 4096;
constexpr std::size_t kFirstPartBytes = 1024;

std::size_t TerminatorBytes(SQLSMALLINT c_type) {
  if (c_type == SQL_C_WCHAR) {
    return sizeof(SQLWCHAR);
  }
  return c_type == SQL_C_CHAR ? 1 : 0;
}

template <typename Float>
void AppendFloat(std::string_view bytes, std::string& rows) {
  double value = 0;
  std::memcpy(&value, bytes.data(), sizeof value);
  fmt::format_to(std::back_inserter(rows), "{}", static_cast<Float>(value));
}

}  // namespace

Cursor::Cursor(std::unique_ptr<Handle> statement, Fetching fetching)
    : statement_(std::move(statement)), columns_(ResultColumns(*statement_)) {
  if (fetching == Fetching::kByBlock) {
    BindBlockIfShort();
  }
}

Cursor::Cursor(std::unique_ptr<Handle> statement, std::vector<FetchedColumn> columns)
    : statement_(std::move(statement)), columns_(std::move(columns)) {
  BindBlockIfShort();
}

void Cursor::BindBlockIfShort() {
  if (std::ranges::count(columns_, std::size_t{0}, &FetchedColumn::bytes) > 0) {
    return;
  }
  const Handle& statement = *statement_;
  std::size_t row_bytes = 1;
  for (const FetchedColumn& column : columns_) {
    row_bytes += column.bytes;
  }
  const std::size_t rows = std::clamp<std::size_t>(kBlockBytes / row_bytes, 1, kMaxBlockRows);
  row_statuses_.resize(rows);
  statement.Check(SQLSetStmtAttrW(statement.get(), SQL_ATTR_ROW_ARRAY_SIZE, AsPointer(rows), 0));
  statement.Check(SQLSetStmtAttrW(statement.get(), SQL_ATTR_ROWS_FETCHED_PTR, &fetched_rows_, 0));
  statement.Check(
      SQLSetStmtAttrW(statement.get(), SQL_ATTR_ROW_STATUS_PTR, row_statuses_.data(), 0));
  buffers_.resize(columns_.size());
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    Buffer& buffer = buffers_[i];
    buffer.values.resize(rows * columns_[i].bytes);
    buffer.lengths.resize(rows);
    statement.Check(SQLBindCol(statement.get(), i + 1, columns_[i].c_type, buffer.values.data(),
                               columns_[i].bytes, buffer.lengths.data()));
  }
}

bool Cursor::AppendRows(std::string& rows) {
  const bool in_blocks = !buffers_.empty();
  if (!statement_->Check(SQLFetch(statement_->get()))) {
    return false;
  }
  for (std::size_t row = 0; row < (in_blocks ? fetched_rows_ : 1); ++row) {
    // A block in which only some rows fail is fetched "with information".
    if (in_blocks && row_statuses_[row] == SQL_ROW_ERROR) {
      statement_->Check(SQL_ERROR);
    }
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      in_blocks ? AppendBoundValue(column, row, rows) : AppendValueInParts(column, rows);
      rows += column + 1 < columns_.size() ? '\t' : '\n';
    }
  }
  return true;
}

void Cursor::AppendBoundValue(std::size_t column, std::size_t row, std::string& rows) const {
  const FetchedColumn& fetched = columns_[column];
  const SQLLEN length = buffers_[column].lengths[row];
  if (length == SQL_NULL_DATA) {
    rows += kNullField;
    return;
  }
  if (length < 0 || length + TerminatorBytes(fetched.c_type) > fetched.bytes) {
    FailInColumn(column, "is longer than the driver declares. Cast the column to a longer type");
  }
  AppendValue(column, std::string_view(buffers_[column].values).substr(row * fetched.bytes, length),
              rows);
}

void Cursor::AppendValueInParts(std::size_t column, std::string& rows) {
  const SQLSMALLINT c_type = columns_[column].c_type;
  std::size_t size = 0;
  for (bool more = true; more;) {
    if (size > kMaxRowBytes * sizeof(SQLWCHAR)) {
      FailInColumn(column, fmt::format("is longer than the limit of {} MiB", kMaxRowBytes >> 20));
    }
    const std::size_t room = std::max(kFirstPartBytes, size);
    const std::size_t part_bytes = room + TerminatorBytes(c_type);
    long_value_.resize(std::max(long_value_.size(), size + part_bytes));
    SQLLEN length = 0;
    statement_->Check(SQLGetData(statement_->get(), column + 1, c_type, long_value_.data() + size,
                                 part_bytes, &length));
    if (length == SQL_NULL_DATA) {
      rows += kNullField;
      return;
    }
    more = length == SQL_NO_TOTAL || std::cmp_greater(length, room);
    size += more ? room : length;
  }
  AppendValue(column, std::string_view(long_value_).substr(0, size), rows);
}

void Cursor::AppendValue(std::size_t column, std::string_view bytes, std::string& rows) const {
  switch (columns_[column].c_type) {
    case SQL_C_BIT:
      rows += *bytes.data() != 0 ? 't' : 'f';
      break;
    case SQL_C_DOUBLE:
      columns_[column].description.type == kRealType ? AppendFloat<float>(bytes, rows)
                                                     : AppendFloat<double>(bytes, rows);
      break;
    case SQL_C_BINARY:
      AppendEscaped("\\x" + absl::BytesToHexString({bytes.data(), bytes.size()}), rows);
      break;
    case SQL_C_CHAR:
      AppendEscaped(bytes, rows);
      rows += columns_[column].suffix;
      break;
    default:
      const std::optional<std::string> text = ToUtf8(
          {reinterpret_cast<const char16_t*>(bytes.data()), bytes.size() / sizeof(char16_t)});
      if (!text) {
        FailInColumn(column, "is not valid Unicode");
      }
      AppendEscaped(*text, rows);
  }
}

void Cursor::FailInColumn(std::size_t column, std::string_view fault) const {
  Fail(ErrorCode::kBadValue, "{}: A value of column \"{}\" {}.", statement_->source_name(),
       columns_[column].description.name, fault);
}

}  // namespace orrery::sources::odbc
