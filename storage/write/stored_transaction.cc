#include "storage/write/stored_transaction.h"

#include <absl/time/clock.h>
#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include "proto/types/error.h"
#include "storage/order/first_order.h"
#include "storage/write/batch_claims.h"
#include "storage/write/table_changes.h"
#include "storage/write/table_rewrite.h"
#include "storage/write/unchecked_rows.h"
#include "storage/write/workspace.h"

namespace orrery {
namespace {

constexpr std::size_t kMaxBatchIdBytes = 1024;

class LoadWriter final : public TableWriter {
 public:
  LoadWriter(TableLoad& load, WriteOptions options, std::function<void()> before_first_rows)
      : load_(load),
        before_first_rows_(std::move(before_first_rows)),
        columns_(std::move(options.columns)),
        defaults_(std::move(options.computed_defaults)) {
    for (const ComputedDefault& computed : defaults_) {
      columns_.push_back(computed.column);
    }
  }

  void Write(const Batch& batch) override {
    if (before_first_rows_ && batch.row_count > 0) {
      std::exchange(before_first_rows_, nullptr)();
    }
    Batch completed = batch;
    for (const ComputedDefault& computed : defaults_) {
      completed.columns.push_back(computed.compute(batch.row_count));
    }
    load_.Write(columns_, completed);
  }

 private:
  TableLoad& load_;
  std::function<void()> before_first_rows_;
  std::vector<std::size_t> columns_;
  std::vector<ComputedDefault> defaults_;
};

struct StoredSavepoint final : Savepoint {
  StoredSavepoint(Workspace::States states, BatchClaims batches, std::size_t record_count)
      : states(std::move(states)), batches(std::move(batches)), record_count(record_count) {}

  Workspace::States states;
  BatchClaims batches;
  std::size_t record_count;
};

class StoredTransaction final : public Transaction {
 public:
  StoredTransaction(Committer& committer, WriterKind kind, const Cancellation& cancellation,
                    AfterCommit after_commit)
      : committer_(committer),
        after_commit_(std::move(after_commit)),
        workspace_(committer, kind),
        context_(committer.Context(cancellation)),
        batches_(committer, workspace_) {}

  void Resume(const Cancellation& cancellation) override {
    EndStatement();
    context_.emplace(committer_.Context(cancellation));
  }

  [[nodiscard]] std::shared_ptr<const Snapshot> snapshot() const override {
    return workspace_.states().work;
  }

  void NoteReads(const Footprint& reads) override { workspace_.NoteReads(reads); }

  bool Lock(const Footprint& wanted) override {
    return workspace_.Lock(wanted, context_->task.cancellation);
  }

  TableId CreateTable(TableDefinition definition) override {
    Lock(FootprintOfCreating(definition, work()));
    Catalog catalog = work().catalog();
    const TableId id = catalog.CreateTable(std::move(definition), committer_.key_stores());
    SetCatalog(catalog);
    return id;
  }

  void DropTables(std::span<const TableId> tables) override {
    for (const TableId table : tables) {
      LockToAlter(table);
      // A refusal rests on them, and the transaction can go on from a savepoint.
      for (const TableId referrer : work().catalog().ReferrersOf(table)) {
        NoteReads({NameOf(referrer), Access::kUse});
      }
    }
    Redefine(&Catalog::DropTables, tables);
    std::erase_if(changes_, [&](const TableChanges& change) { return !work().Find(change.table); });
  }

  void RenameTable(TableId table, std::string name) override {
    LockToAlter(table);
    Lock(FootprintOfNaming({NameOf(table).schema, name}));
    Redefine(&Catalog::RenameTable, table, name);
  }

  void AlterTable(const TableAlteration& alteration) override {
    const TableId table = alteration.wanted.id;
    LockToAlter(table);
    Lock(FootprintOfCreating(alteration.wanted, work()));
    Catalog catalog;
    // Only the new catalog tells which other tables change.
    for (bool has_moved = true; has_moved;) {
      catalog = work().catalog();
      for (const TableId referrer : catalog.ReferrersOf(table)) {
        NoteReads({NameOf(referrer), Access::kUse});
      }
      catalog.AlterTable(alteration.wanted, committer_.key_stores());
      Footprint others;
      for (const TableId id : catalog.tables().KeysChangedSince(work().catalog().tables())) {
        others.Add(NameOf(id), Access::kDefine);
      }
      has_moved = Lock(others);
    }
    workspace_.Replace(AlterRows(work(), catalog, table, alteration.conversions, *context_));
    if (!alteration.constraints_to_check.empty()) {
      new_constraints_[table] = alteration.constraints_to_check;
    }
  }

  void Truncate(TableId table) override {
    Lock(FootprintOfTruncating(NameOf(table)));
    ChangesTo(table).truncates = true;
  }

  void DefineView(ViewDefinition view) override {
    if (const ViewPtr old = work().catalog().views().Get(view.id)) {
      Lock({old->qualified_name(), Access::kDefine});
    }
    Lock(FootprintOfNaming(view.qualified_name()));
    Redefine(&Catalog::DefineView, view, committer_.folder());
  }

  void DropView(const QualifiedName& name) override {
    Lock({name, Access::kDefine});
    Redefine(&Catalog::DropView, name);
  }

  void CreateSchema(std::string name) override {
    Lock({SchemaItself(name), Access::kDefine});
    Redefine(&Catalog::CreateSchema, name, committer_.folder());
  }

  void DropSchema(std::string_view name) override {
    Lock({SchemaItself(name), Access::kDefine});
    Redefine(&Catalog::DropSchema, name);
  }

  void RenameSchema(std::string_view name, const std::string& new_name) override {
    while (Lock(FootprintOfRenamingSchema(name, new_name, work()))) {
    }
    Redefine(&Catalog::RenameSchema, name, new_name);
  }

  void MoveToSchema(const QualifiedName& member, std::string_view schema) override {
    Lock({member, Access::kDefine});
    Lock(FootprintOfNaming({std::string(schema), member.name}));
    Redefine(&Catalog::MoveToSchema, member, schema);
  }

  void DefineEnum(const SetEnum& change) override {
    while (Lock(FootprintOfSetting(change, work()))) {
    }
    Redefine(&Catalog::DefineEnum, change, committer_.folder());
  }

  void SetComment(const CommentTarget& target, std::string comment) override {
    Lock({target.owner, Access::kDefine});
    Redefine(&Catalog::SetComment, target, comment);
  }

  void DefineAccess(const SetAccess& change) override {
    Lock({change.owner, Access::kDefine});
    Redefine(&Catalog::DefineAccess, change);
  }

  TableWriter& OpenWriter(TableId table, WriteOptions options) override {
    LockUnmoved(table, Access::kUse);
    const LayoutPtr& layout = work().catalog().layout(table);
    LoadRules rules = LoadRules::Of(*layout, options);
    auto& loads = ChangesTo(table).loads;
    auto load = std::ranges::find(loads, rules, &TableLoad::rules);
    if (load == loads.end()) {
      load = loads.insert(load, std::make_unique<TableLoad>(layout, std::move(rules), *context_));
    }
    return writers_.emplace_back(**load, std::move(options),
                                 [this, layout] { NoteFirstRows(*layout); });
  }

  void DeleteRows(TableId table, std::span<const std::int64_t> row_ids,
                  DeleteCause cause) override {
    if (ChangesTo(table).deletes.empty()) {
      LockUnmoved(table, Access::kChange);
    }
    ChangesTo(table)
        .deletes.try_emplace(cause, context_->task.memory)
        .first->second.Add(work().table(table), row_ids);
  }

  bool SetBatchId(std::string batch_id, std::vector<QualifiedName> table_names) override {
    if (batch_id.size() > kMaxBatchIdBytes) {
      Fail(ErrorCode::kInvalidArgument, "A batch id may have {} bytes, but this one has {}.",
           kMaxBatchIdBytes, batch_id.size());
    }
    batch_ = {std::move(batch_id), std::move(table_names)};
    return !batches_.IsRepeated(batch_);
  }

  void CheckConstraintsBy(ConstraintCheck check) override { check_ = std::move(check); }

  void Seal(const Footprint& more) override {
    Footprint wanted = batch_.footprint();
    wanted.Add(more);
    for (const TableChanges& change : changes_) {
      SettleOrdinals(change.table);
      for (const auto& load : change.loads) {
        load->Seal();
        wanted.Add(NameOf(change.table), Access::kAppend);
        if (load->rules().strict) {
          for (const ForeignKey& key : load->layout()->definition.foreign_keys) {
            wanted.Add(NameOf(key.target), Access::kRead);
          }
        }
      }
    }
    workspace_.NoteInputEnded();
    Lock(wanted);
  }

  CommitReport Apply() override {
    CommitReport report = ApplyStatement();
    PublishKeys();
    EndStatement();
    return report;
  }

  CommitReport Commit() override {
    CommitReport report = ApplyStatement();
    if (!report.repeated_batch) {
      context_->task.cancellation.Check();
      HistoryEntry history{records_};
      batches_.AddTo(history);
      workspace_.Commit(std::move(history));
    }
    EndStatement();
    workspace_.Unlock();
    if (after_commit_) {
      after_commit_(work().TablesChangedSince(*workspace_.states().base),
                    context_->task.cancellation);
    }
    return report;
  }

  [[nodiscard]] std::unique_ptr<const Savepoint> Save() const override {
    return std::make_unique<StoredSavepoint>(workspace_.states(), batches_, records_.size());
  }

  void RollBackTo(const Savepoint& savepoint) override {
    const auto& saved = static_cast<const StoredSavepoint&>(savepoint);
    workspace_.Restore(saved.states);
    batches_ = saved.batches;
    records_.resize(saved.record_count);
    EndStatement();
  }

 private:
  [[nodiscard]] const DatabaseState& work() const { return workspace_.work(); }
  [[nodiscard]] QualifiedName NameOf(TableId table) const {
    return work().catalog().layout(table)->definition.qualified_name();
  }

  TableChanges& ChangesTo(TableId table) {
    const auto found = std::ranges::find(changes_, table, &TableChanges::table);
    return found != changes_.end() ? *found : changes_.emplace_back(TableChanges{table});
  }

  /// From now on, the table's rows hold ordinals of the dimensions that it references.
  void NoteFirstRows(const TableLayout& layout) {
    for (const ForeignKey& key : layout.definition.foreign_keys) {
      if (key.target != layout.definition.id) {
        SettleOrdinals(key.target);
      }
    }
  }

  /// The last chance to choose the order of a dimension's first rows.
  void SettleOrdinals(TableId table) {
    const auto change = std::ranges::find(changes_, table, &TableChanges::table);
    if (!settled_.insert(table).second || change == changes_.end() || change->loads.size() != 1) {
      return;
    }
    TableLoad& load = *change->loads.front();
    const TableLayout& layout = *load.layout();
    if (layout.definition.kind != TableKind::kDimension || layout.keys->size() > 1) {
      return;
    }
    std::size_t lease_count = 1;
    for (const TableChanges& other : changes_) {
      for (const auto& referrer : other.loads) {
        const auto& stores = referrer->layout()->key_stores;
        lease_count += other.table != table && std::ranges::count(stores, layout.keys) > 0 ? 1 : 0;
      }
    }
    load.Seal();
    OrderFirstRows(layout, load.pieces(), lease_count, work(), context_->task);
  }

  /// For a caller that has taken row ids or column numbers from the snapshot.
  void LockUnmoved(TableId table, Access access) {
    const QualifiedName name = NameOf(table);
    if (Lock({name, access})) {
      FailToSerialize(name);
    }
  }

  void LockToAlter(TableId table) {
    const auto found = std::ranges::find(changes_, table, &TableChanges::table);
    Require(found == changes_.end() || found->loads.empty(),
            "a table with a writer is not altered");
    Lock({NameOf(table), Access::kDefine});
  }

  void SetCatalog(const Catalog& catalog) {
    DatabaseState changed = work();
    changed.SetCatalog(catalog);
    workspace_.Replace(std::move(changed));
  }

  template <typename Change, typename... Arguments>
  void Redefine(Change change, Arguments&&... arguments) {
    Catalog catalog = work().catalog();
    (catalog.*change)(std::forward<Arguments>(arguments)...);
    SetCatalog(catalog);
  }

  CommitReport ApplyStatement() {
    if (batches_.IsRepeated(batch_)) {
      return {.repeated_batch = true};
    }
    Seal({});
    if (batches_.IsRepeated(batch_)) {
      return {.repeated_batch = true};
    }
    DatabaseState changed = work();
    const std::int64_t now = absl::ToUnixMicros(absl::Now());
    CommitReport report{.tables = ApplyChanges(changes_, changed, now, *context_)};
    CheckConstraints(changed);
    workspace_.Replace(std::move(changed));
    for (const TableReport& table : report.tables) {
      if (!IsTemporarySchema(table.table_name.schema)) {
        records_.push_back({0, now, batch_.id, table.table_name, table.rows});
      }
    }
    batches_.Add(batch_);
    return report;
  }

  void PublishKeys() const {
    for (const TableChanges& change : changes_) {
      std::ranges::for_each(change.loads, &TableLoad::PublishKeys);
    }
  }

  void CheckConstraints(const DatabaseState& changed) const {
    for (const TableChanges& change : changes_) {
      const TablePtr table = changed.Find(change.table);
      if (std::ranges::any_of(table->definition().constraints, IsEnforced)) {
        CheckRows(changed, UncheckedRows(table, work().table(change.table)), nullptr);
      }
    }
    for (const auto& [table, names] : new_constraints_) {
      CheckRows(changed, UncheckedRows(changed.Find(table)), &names);
    }
  }

  static bool IsEnforced(const TableConstraint& constraint) {
    return constraint.kind != ConstraintKind::kIndex;
  }

  /// Against all of their table's constraints, if `names` is null.
  void CheckRows(const Snapshot& snapshot, const UncheckedRows& rows,
                 const std::set<std::string>* names) const {
    for (const TableConstraint& constraint : rows.table().definition().constraints) {
      if (rows.row_count() > 0 && IsEnforced(constraint) &&
          (names == nullptr || names->contains(constraint.name))) {
        Require(check_ != nullptr, "a statement can check the constraints of its tables");
        PublishKeys();
        check_(snapshot, rows, constraint);
      }
    }
  }

  void EndStatement() {
    writers_.clear();
    settled_.clear();
    changes_.clear();
    new_constraints_.clear();
    check_ = nullptr;
    batch_ = {};
    workspace_.EndStatement();
  }

  Committer& committer_;
  AfterCommit after_commit_;
  Workspace workspace_;
  std::optional<WriteContext> context_;
  BatchClaims batches_;
  std::vector<LoadRecord> records_;

  /// The rest is of the statement in progress. Tables are in the order of their first use.
  std::vector<TableChanges> changes_;
  std::deque<LoadWriter> writers_;
  /// The tables whose ordinals must stay as they are.
  std::set<TableId> settled_;
  std::map<TableId, std::set<std::string>> new_constraints_;
  ConstraintCheck check_;
  BatchClaim batch_;
};

}  // namespace

std::unique_ptr<Transaction> BeginTransaction(Committer& committer, WriterKind kind,
                                              const Cancellation& cancellation,
                                              AfterCommit after_commit) {
  return std::make_unique<StoredTransaction>(committer, kind, cancellation,
                                             std::move(after_commit));
}

}  // namespace orrery
