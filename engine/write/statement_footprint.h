#pragma once

#include <functional>
#include "engine/bind/bind.h"
#include "storage/transaction.h"

namespace orrery {

/// A bound statement, with what it does to each table and view.
struct BoundStatement {
  Statement statement;
  /// The names that it looked up, and the tables that it writes.
  Footprint needs;
  /// The tables that it scans.
  Footprint reads;
};

using StatementBinding = std::function<Statement(const BindContext&)>;

/// A refusal tells the client something too, and the transaction can go on from a savepoint. So
/// what the refusal rests on counts as read.
[[nodiscard]] BoundStatement BindWithFootprint(const StatementBinding& bind, BindContext context,
                                               Transaction& transaction);

/// A request's settings, time and system tables, for binding to the snapshot of a transaction.
using BindContextSource = std::function<BindContext(const std::shared_ptr<const Snapshot>&)>;

/// How a statement makes sure of the tables that it only reads.
enum class Reads {
  kChecked,  ///< At the commit, which may then fail.
  kLocked,
};

/// Binds a statement that writes, and takes its locks. If that moves the snapshot, it binds again.
[[nodiscard]] Statement BindAndLock(const StatementBinding& bind, const BindContextSource& contexts,
                                    Reads reads, Transaction& transaction);

}  // namespace orrery
