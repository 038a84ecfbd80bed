#pragma once

#include <memory>
#include <string>
#include <vector>

#include "client/sources/database/odbc/connection_string.h"
#include "client/sources/database/odbc/handle.h"

namespace orrery::sources::odbc {

using Row = std::vector<std::string>;

/// Requires: the statement has been executed. NULL is read as empty text.
[[nodiscard]] std::vector<Row> RowsOf(std::unique_ptr<Handle> statement);

/// An open connection, in which each statement commits by itself.
class Connection {
 public:
  explicit Connection(ConnectionString target);

  [[nodiscard]] const ConnectionString& target() const { return target_; }
  [[nodiscard]] const Handle& handle() const { return handle_; }

  /// Runs one statement, and gives its rows if it has any.
  std::vector<Row> Query(const std::string& sql) const;

  void Set(SQLINTEGER attribute, SQLUINTEGER value) const;
  [[nodiscard]] std::string TextInfo(SQLUSMALLINT item) const;
  [[nodiscard]] SQLUINTEGER MaskInfo(SQLUSMALLINT item) const;

 private:
  ConnectionString target_;
  Handle environment_;
  Handle handle_;
};

}  // namespace orrery::sources::odbc
