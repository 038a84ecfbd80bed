#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "client/sources/database/odbc/handle.h"
#include "client/sources/database/odbc/result_columns.h"

namespace orrery::sources::odbc {

enum class Fetching { kByRow, kByBlock };

/// Fetches a statement's rows in blocks. If a column may hold long values, it fetches one row at a
/// time instead, since only then does every driver give a value in parts.
class Cursor {
 public:
  /// Requires: `statement` has been executed.
  Cursor(std::unique_ptr<Handle> statement, Fetching fetching);
  /// `columns` are the statement's, with other ways to fetch them.
  Cursor(std::unique_ptr<Handle> statement, std::vector<FetchedColumn> columns);

  /// As `RowStream` does.
  bool AppendRows(std::string& rows);

 private:
  struct Buffer {
    std::string values;
    std::vector<SQLLEN> lengths;
  };

  void BindBlockIfShort();
  void AppendBoundValue(std::size_t column, std::size_t row, std::string& rows) const;
  void AppendValueInParts(std::size_t column, std::string& rows);
  void AppendValue(std::size_t column, std::string_view bytes, std::string& rows) const;
  [[noreturn]] void FailInColumn(std::size_t column, std::string_view fault) const;

  // The driver holds pointers to these, so they outlive the statement.
  std::vector<Buffer> buffers_;
  std::vector<SQLUSMALLINT> row_statuses_;
  SQLULEN fetched_rows_ = 0;

  std::unique_ptr<Handle> statement_;
  std::vector<FetchedColumn> columns_;
  std::string long_value_;
};

}  // namespace orrery::sources::odbc
