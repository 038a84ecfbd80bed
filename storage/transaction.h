#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <optional>
#include "proto/types/batch.h"
#include "runtime/cancellation.h"
#include "storage/locks/footprint.h"
#include "storage/locks/writer_kind.h"
#include "storage/table/snapshot.h"
#include "storage/write/table_alteration.h"
#include "storage/write/write_options.h"

namespace orrery {

/// Takes the rows of one table. It lives until its statement is applied.
class TableWriter {
 public:
  virtual ~TableWriter() = default;

  /// Takes any number of rows. Requires: each column has the type of its table column, and its
  /// values fit that type. Throws: kConstraint for a NULL that is not allowed.
  virtual void Write(const Batch& batch) = 0;
};

class UncheckedRows;

/// Throws kConstraint if the rows break the constraint. They belong to a table of the snapshot.
using ConstraintCheck =
    std::function<void(const Snapshot&, const UncheckedRows&, const TableConstraint&)>;

/// Where a transaction stood between two statements.
class Savepoint {
 public:
  virtual ~Savepoint() = default;
};

/// Statements that are committed together or not at all, with the outcome of running alone.
/// Dropping it undoes them. After any exception it can only be dropped or rolled back.
///
/// Each change takes the locks that it needs, and may wait for them. In one statement, changes of
/// definition come first, then deletes, then written rows, whatever the order of the calls; a table
/// must not be altered once it has a writer. Keys and parents are checked when it is applied.
///
/// Any call may throw kConflict, which asks for the whole transaction to be run again.
///
/// Thread safety: one thread at a time, outside the scheduler's workers. It uses them itself.
class Transaction {
 public:
  /// As a foreign key's target, the table being created.
  static constexpr TableId kSelf{};

  virtual ~Transaction() = default;

  /// For a later statement, whose request has a cancellation of its own.
  virtual void Resume(const Cancellation& cancellation) = 0;

  /// One commit, with the transaction's own definitions and the rows of its applied statements. Row
  /// ids must come from it. What it returns lives until the statement ends.
  [[nodiscard]] virtual std::shared_ptr<const Snapshot> snapshot() const = 0;
  /// Says what has been read of the snapshot without a lock. The commit checks that it still holds.
  virtual void NoteReads(const Footprint& reads) = 0;
  /// Takes several locks in one wait. If others have changed those tables, the snapshot moves on to
  /// the last commit, as long as nothing that was read has changed. Returns whether it has moved.
  /// Appending to a table with a primary or unique key, or with a parent, counts as changing it.
  virtual bool Lock(const Footprint& wanted) = 0;

  /// Give the name, the visible columns, the keys and `parent_key`; storage works out the rest.
  /// A time key that is listed in the primary key is taken out of it.
  virtual TableId CreateTable(TableDefinition definition) = 0;
  /// Refuses a table that a table outside `tables` references.
  virtual void DropTables(std::span<const TableId> tables) = 0;
  virtual void RenameTable(TableId table, std::string name) = 0;
  /// Rewrites the rows, and those of the tables that depend on them, only if it must. The snapshot
  /// shows the result at once. Throws: kConstraint or kBadValue if a row does not fit.
  virtual void AlterTable(const TableAlteration& alteration) = 0;
  /// Also empties the table's attached tables.
  virtual void Truncate(TableId table) = 0;
  /// Creates a view, or replaces the one that has its id, under any free name.
  virtual void DefineView(ViewDefinition view) = 0;
  virtual void DropView(const QualifiedName& name) = 0;
  virtual void CreateSchema(std::string name) = 0;
  /// Requires: it is empty.
  virtual void DropSchema(std::string_view name) = 0;
  virtual void RenameSchema(std::string_view name, const std::string& new_name) = 0;
  /// For a table or a view.
  virtual void MoveToSchema(const QualifiedName& member, std::string_view schema) = 0;
  virtual void DefineEnum(const SetEnum& change) = 0;
  /// An empty comment is none.
  virtual void SetComment(const CommentTarget& target, std::string comment) = 0;
  virtual void DefineAccess(const SetAccess& change) = 0;

  /// A table may have several writers, whose rows count as one load. Dimensions get the best
  /// ordinals if their rows are written before those of the tables that reference them.
  virtual TableWriter& OpenWriter(TableId table, WriteOptions options) = 0;

  /// `row_ids` are `ScanColumn::kRowId` values, in any order; repeats are harmless. Deleting a
  /// parent deletes its attached rows.
  virtual void DeleteRows(TableId table, std::span<const std::int64_t> row_ids,
                          DeleteCause cause) = 0;

  /// False if each of the tables has been loaded under this id before: the caller may then skip its
  /// writes, and the statement will report a repeated batch. It does so too if another commit takes
  /// the id meanwhile. Throws: kAlreadyExists if only some of the tables have the id.
  virtual bool SetBatchId(std::string batch_id, std::vector<QualifiedName> table_names) = 0;

  /// Storage computes no SQL, so a statement that adds a constraint, or writes a table that has
  /// one, must give this before it is applied.
  virtual void CheckConstraintsBy(ConstraintCheck check) = 0;

  /// Ends the writers, sorts their rows, and only then takes the locks to apply them, together with
  /// `more`. Rows may still be deleted afterwards. It is optional.
  virtual void Seal(const Footprint& more) = 0;
  /// Ends a statement, so that the snapshot shows it. Throws: kConstraint, naming the key.
  virtual CommitReport Apply() = 0;
  /// Applies the last statement too. Durable and visible once it returns.
  virtual CommitReport Commit() = 0;

  [[nodiscard]] virtual std::unique_ptr<const Savepoint> Save() const = 0;
  /// Undoes all that came after one of its own savepoints. It keeps the locks.
  virtual void RollBackTo(const Savepoint& savepoint) = 0;
};

/// What `CreateTable` or `AlterTable`, and `Truncate`, lock, for a caller that takes all its locks
/// in one wait.
[[nodiscard]] Footprint FootprintOfCreating(const TableDefinition& definition,
                                            const Snapshot& snapshot);
[[nodiscard]] Footprint FootprintOfTruncating(const QualifiedName& table);
/// What gives a table or a view this name, by creating it or otherwise.
[[nodiscard]] Footprint FootprintOfNaming(const QualifiedName& name);
[[nodiscard]] Footprint FootprintOfSetting(const SetEnum& change, const Snapshot& snapshot);
[[nodiscard]] Footprint FootprintOfRenamingSchema(std::string_view name,
                                                  const std::string& new_name,
                                                  const Snapshot& snapshot);

}  // namespace orrery
