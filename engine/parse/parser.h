#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>
#include "engine/parse/session_command.h"
#include "engine/parse/transaction_control.h"

namespace orrery {

struct ConnectionCommand;

namespace ast {
struct Expr;
struct Statement;
}  // namespace ast

/// One statement's syntax. It is immutable and independent of the text and of any snapshot, so a
/// prepared statement can keep it and bind it many times.
struct ParsedStatement {
  std::shared_ptr<const ast::Statement> tree;
  /// Where it lies in the text, in bytes. Error positions count from the start of the whole text.
  std::size_t offset = 0;
  std::size_t length = 0;
  /// The highest `$n`, or the number of `?`.
  std::size_t parameter_count = 0;
  /// Whether it changes tables, views, the transaction, the session or the connection.
  bool writes = false;
  /// Of the statements that write, only those with RETURNING do, and FETCH. EXECUTE may.
  bool returns_rows = false;

  /// These give null unless it is such a statement, which is not bound.
  [[nodiscard]] const TransactionControl* control() const;
  [[nodiscard]] const SessionCommand* session_command() const;
  [[nodiscard]] const ConnectionCommand* connection_command() const;
};

/// The statements of `text`, which may hold none.
///
/// Throws: kInvalidArgument and kUnsupported, with a position.
[[nodiscard]] std::vector<ParsedStatement> ParseSql(std::string_view text);

/// Text that must be exactly one expression. Throws: as `ParseSql`.
[[nodiscard]] std::shared_ptr<const ast::Expr> ParseExpression(std::string_view text);

}  // namespace orrery
