#include "client/sources/database/odbc/handle.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "proto/types/error.h"

namespace orrery::sources::odbc {

Handle::Handle(const ConnectionString& target) : target_(target), type_(SQL_HANDLE_ENV) {
  Check(SQLAllocHandle(type_, nullptr, &handle_));
  Check(SQLSetEnvAttr(handle_, SQL_ATTR_ODBC_VERSION, AsPointer(SQL_OV_ODBC3), 0));
}

Handle::Handle(SQLSMALLINT type, const Handle& parent) : target_(parent.target_), type_(type) {
  parent.Check(SQLAllocHandle(type_, parent.handle_, &handle_));
}

Handle::~Handle() {
  if (type_ == SQL_HANDLE_DBC) {
    SQLEndTran(type_, handle_, SQL_ROLLBACK);
    SQLDisconnect(handle_);
  }
  SQLFreeHandle(type_, handle_);
}

bool Handle::Check(SQLRETURN result) const {
  if (SQL_SUCCEEDED(result) || result == SQL_NO_DATA) {
    return result != SQL_NO_DATA;
  }
  std::u16string state(SQL_SQLSTATE_SIZE, u'\0');
  std::string message = target_.WithoutSecrets(ReadWideText([&](SQLWCHAR* text, SQLSMALLINT size) {
    SQLINTEGER native_code = 0;
    SQLSMALLINT length = 0;
    SQLGetDiagRecW(type_, handle_, 1, AsWide(state), &native_code, text, size, &length);
  }));
  std::ranges::replace(message, '\n', ' ');
  absl::RemoveExtraAsciiWhitespace(&message);
  const bool is_connection_fault = state.starts_with(u"08");
  if (is_connection_fault && type_ == SQL_HANDLE_STMT) {
    Fail(ErrorCode::kUnavailable, "The connection to {} was lost: {}", source_name(), message);
  }
  Fail(is_connection_fault ? ErrorCode::kUnavailable : ErrorCode::kInvalidArgument, "{}: {}",
       source_name(), message.empty() ? "The driver failed without saying why." : message);
}

std::unique_ptr<Handle> Prepare(const Handle& connection, const std::string& sql) {
  auto statement = std::make_unique<Handle>(SQL_HANDLE_STMT, connection);
  std::u16string text = ToUtf16(sql);
  statement->Check(SQLPrepareW(statement->get(), AsWide(text), SQL_NTS));
  return statement;
}

std::unique_ptr<Handle> Execute(const Handle& connection, const std::string& sql,
                                std::optional<std::size_t> row_limit) {
  auto statement = std::make_unique<Handle>(SQL_HANDLE_STMT, connection);
  if (row_limit) {
    statement->Check(
        SQLSetStmtAttrW(statement->get(), SQL_ATTR_MAX_ROWS, AsPointer(*row_limit), 0));
  }
  std::u16string text = ToUtf16(sql);
  statement->Check(SQLExecDirectW(statement->get(), AsWide(text), SQL_NTS));
  return statement;
}

}  // namespace orrery::sources::odbc
