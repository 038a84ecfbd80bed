#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/parse/parser.h"
#include "proto/types/value.h"

namespace orrery {

class Snapshot;

/// One statement, parsed. It depends on no snapshot, so it may be kept and run many times.
///
/// Thread safety: safe.
class PreparedStatement {
 public:
  /// Throws: kInvalidArgument unless `sql` holds exactly one statement.
  explicit PreparedStatement(std::string_view sql);
  explicit PreparedStatement(ParsedStatement parsed) : parsed_(std::move(parsed)) {}

  [[nodiscard]] const ParsedStatement& parsed() const { return parsed_; }
  [[nodiscard]] std::size_t parameter_count() const { return parsed_.parameter_count; }
  [[nodiscard]] bool writes() const { return parsed_.writes; }
  [[nodiscard]] bool returns_rows() const { return parsed_.returns_rows; }

 private:
  ParsedStatement parsed_;
};

struct StatementOptions {
  /// `$1` comes first. Text, and a NULL of type text, take their type as a quoted literal does.
  std::vector<Value> parameters;
  /// What a query outside a transaction reads; null means the last commit. A statement that writes
  /// may not have one.
  std::shared_ptr<const Snapshot> snapshot;
};

}  // namespace orrery
