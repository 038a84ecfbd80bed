#include "client/sources/database/odbc/connection.h"

#include <absl/strings/str_split.h>

#include <utility>

#include "client/sources/database/odbc/cursor.h"
#include "proto/types/copy_text.h"

namespace orrery::sources::odbc {

std::vector<Row> RowsOf(std::unique_ptr<Handle> statement) {
  Cursor cursor(std::move(statement), Fetching::kByRow);
  std::vector<Row> rows;
  std::string scratch;
  for (std::string line; cursor.AppendRows(line); line.clear()) {
    line.pop_back();
    for (std::string& field : rows.emplace_back(Row(absl::StrSplit(line, '\t')))) {
      field = field == kNullField ? "" : std::string(Unescaped(field, scratch));
    }
  }
  return rows;
}

Connection::Connection(ConnectionString target)
    : target_(std::move(target)), environment_(target_), handle_(SQL_HANDLE_DBC, environment_) {
  std::u16string text = ToUtf16(target_.text());
  handle_.Check(SQLDriverConnectW(handle_.get(), nullptr, AsWide(text), SQL_NTS, nullptr, 0,
                                  nullptr, SQL_DRIVER_NOPROMPT));
}

std::vector<Row> Connection::Query(const std::string& sql) const {
  std::unique_ptr<Handle> statement = Execute(handle_, sql);
  SQLSMALLINT column_count = 0;
  statement->Check(SQLNumResultCols(statement->get(), &column_count));
  return column_count == 0 ? std::vector<Row>() : RowsOf(std::move(statement));
}

void Connection::Set(SQLINTEGER attribute, SQLUINTEGER value) const {
  handle_.Check(SQLSetConnectAttrW(handle_.get(), attribute, AsPointer(value), 0));
}

std::string Connection::TextInfo(SQLUSMALLINT item) const {
  return ReadWideText([&](SQLWCHAR* text, SQLSMALLINT size) {
    handle_.Check(SQLGetInfoW(handle_.get(), item, text, size, nullptr));
  });
}

SQLUINTEGER Connection::MaskInfo(SQLUSMALLINT item) const {
  SQLUINTEGER mask = 0;
  handle_.Check(SQLGetInfoW(handle_.get(), item, &mask, sizeof mask, nullptr));
  return mask;
}

}  // namespace orrery::sources::odbc
