#pragma once

#include <optional>
#include <string>

namespace orrery {

/// BEGIN, COMMIT and their kin.
struct TransactionControl {
  enum class Kind { kBegin, kCommit, kRollback, kSavepoint, kRelease, kRollbackTo };

  Kind kind = Kind::kBegin;
  std::string savepoint;
  /// None leaves it to the session.
  std::optional<bool> is_read_only;
  /// For a driver that does not name it in every request. See `OpenTransactions::OpenOrSuccessor`.
  bool claims_connection = false;
};

}  // namespace orrery
