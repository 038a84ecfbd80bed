#include "engine/write/statement_footprint.h"

#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>
#include "engine/plan/planner.h"
#include "proto/types/error.h"

namespace orrery {
namespace {

/// Notes each name that is asked for, whether it exists or not.
class NotingSnapshot final : public Snapshot {
 public:
  NotingSnapshot(const Snapshot& snapshot, Footprint& lookups)
      : snapshot_(snapshot), lookups_(lookups) {}

  [[nodiscard]] const Table* FindTable(const QualifiedName& name) const override {
    lookups_.Add(name, Access::kUse);
    return snapshot_.FindTable(name);
  }
  [[nodiscard]] const ViewDefinition* FindView(const QualifiedName& name) const override {
    lookups_.Add(name, Access::kUse);
    return snapshot_.FindView(name);
  }
  [[nodiscard]] const Table* TableWithId(TableId id) const override {
    return snapshot_.TableWithId(id) != nullptr ? &table(id) : nullptr;
  }
  [[nodiscard]] const ViewDefinition* ViewWithId(std::uint64_t id) const override {
    const ViewDefinition* found = snapshot_.ViewWithId(id);
    return found != nullptr ? FindView(found->qualified_name()) : nullptr;
  }
  [[nodiscard]] const Table& table(TableId id) const override {
    const Table& found = snapshot_.table(id);
    lookups_.Add(found.definition().qualified_name(), Access::kUse);
    return found;
  }
  [[nodiscard]] const SchemaDefinition* FindSchema(std::string_view name) const override {
    lookups_.Add(SchemaItself(name), Access::kUse);
    return snapshot_.FindSchema(name);
  }
  [[nodiscard]] std::vector<const SchemaDefinition*> schemas() const override {
    return snapshot_.schemas();
  }
  [[nodiscard]] std::vector<const Table*> tables() const override { return snapshot_.tables(); }
  [[nodiscard]] std::vector<const ViewDefinition*> views() const override {
    has_listed_views_ = true;
    return snapshot_.views();
  }

  /// What a refusal may rest on: the names asked for, and any view that stands in a change's way.
  [[nodiscard]] Footprint GroundsOfRefusal() const {
    Footprint grounds = lookups_;
    if (has_listed_views_) {
      for (const ViewDefinition* view : snapshot_.views()) {
        grounds.Add(view->qualified_name(), Access::kUse);
      }
    }
    return grounds;
  }

 private:
  const Snapshot& snapshot_;
  Footprint& lookups_;
  mutable bool has_listed_views_ = false;
};

struct FootprintFinder {
  const Snapshot& snapshot;
  BoundStatement& bound;

  void operator()(const Query& query) const {
    for (const Table* table : ScannedTables(*query.plan)) {
      bound.reads.Add(table->definition().qualified_name(), Access::kRead);
    }
  }
  void operator()(const ExplainStatement& explain) const { (*this)(explain.query); }

  void operator()(const CreateTableStatement& create) const {
    bound.needs.Add(FootprintOfCreating(create.definition, snapshot));
    if (create.rows) {
      (*this)(*create.rows);
    }
  }

  void operator()(const DropStatement& drop) const {
    for (const TableId table : drop.tables) {
      bound.needs.Add(NameOf(table), Access::kDefine);
    }
    for (const QualifiedName& view : drop.views) {
      bound.needs.Add(view, Access::kDefine);
    }
    for (const std::string& schema : drop.schemas) {
      bound.needs.Add(SchemaItself(schema), Access::kDefine);
    }
    for (const TableAlteration& referrer : drop.referrers) {
      bound.needs.Add(FootprintOfCreating(referrer.wanted, snapshot));
    }
  }

  void operator()(const AlterTableStatement& alter) const {
    (*this)(alter.dependents);
    bound.needs.Add(FootprintOfCreating(alter.alteration.wanted, snapshot));
  }

  void operator()(const RenameTableStatement& rename) const {
    bound.needs.Add(NameOf(rename.table), Access::kDefine);
    bound.needs.Add(FootprintOfNaming({NameOf(rename.table).schema, rename.new_name}));
  }

  void operator()(const CreateViewStatement& create) const {
    bound.needs.Add(FootprintOfNaming(create.definition.qualified_name()));
    if (const ViewDefinition* old = snapshot.ViewWithId(create.definition.id)) {
      bound.needs.Add(old->qualified_name(), Access::kDefine);
    }
  }

  void operator()(const CreateIndexStatement& create) const {
    bound.needs.Add(NameOf(create.table), Access::kDefine);
    bound.needs.Add({NameOf(create.table).schema, create.index.name}, Access::kDefine);
  }

  void operator()(const DropIndexStatement& drop) const {
    for (const auto& [table, name] : drop.indexes) {
      bound.needs.Add(NameOf(table), Access::kDefine);
      bound.needs.Add({NameOf(table).schema, name}, Access::kDefine);
    }
  }

  void operator()(const SchemaStatement& statement) const { std::visit(*this, statement.change); }
  void operator()(const CreateSchema& create) const {
    bound.needs.Add(SchemaItself(create.name), Access::kDefine);
  }
  void operator()(const RenameSchema& rename) const {
    bound.needs.Add(FootprintOfRenamingSchema(rename.name, rename.new_name, snapshot));
  }
  void operator()(const MoveToSchema& move) const {
    bound.needs.Add(move.member, Access::kDefine);
    bound.needs.Add(FootprintOfNaming({move.schema, move.member.name}));
  }
  void operator()(const std::vector<SetEnum>& changes) const {
    for (const SetEnum& change : changes) {
      bound.needs.Add(FootprintOfSetting(change, snapshot));
    }
  }
  void operator()(const std::vector<SetAccess>& changes) const {
    for (const SetAccess& change : changes) {
      bound.needs.Add(change.owner, Access::kDefine);
    }
  }
  void operator()(const RefreshView& /*refresh*/) const {}
  void operator()(const SetComment& comment) const {
    bound.needs.Add(comment.target.owner, Access::kDefine);
  }

  void operator()(const TruncateStatement& truncate) const {
    for (const TableId table : truncate.tables) {
      bound.needs.Add(FootprintOfTruncating(NameOf(table)));
    }
  }

  void operator()(const InsertStatement& insert) const { AddWrite(insert, Access::kAppend); }
  void operator()(const UpdateStatement& update) const {
    AddWrite(update, Access::kChange);
    bound.needs.Add(NameOf(update.table), Access::kAppend);
  }
  void operator()(const DeleteStatement& remove) const { AddWrite(remove, Access::kChange); }
  void operator()(const MergeStatement& merge) const {
    AddWrite(merge, Access::kChange);
    bound.needs.Add(NameOf(merge.table), Access::kAppend);
  }
  void operator()(const SkippedStatement& /*skipped*/) const {}

  void AddWrite(const auto& statement, Access access) const {
    bound.needs.Add(NameOf(statement.table), access);
    (*this)(statement.rows);
  }

  [[nodiscard]] QualifiedName NameOf(TableId table) const {
    return snapshot.table(table).definition().qualified_name();
  }
};

}  // namespace

BoundStatement BindWithFootprint(const StatementBinding& bind, BindContext context,
                                 Transaction& transaction) {
  const Snapshot& snapshot = *context.snapshot;
  BoundStatement bound;
  const NotingSnapshot noting(snapshot, bound.needs);
  context.snapshot = &noting;
  context.unnoted_snapshot = &snapshot;
  try {
    bound.statement = bind(context);
  } catch (const Error&) {
    transaction.NoteReads(noting.GroundsOfRefusal());
    throw;
  }
  std::visit(FootprintFinder{snapshot, bound}, bound.statement);
  return bound;
}

Statement BindAndLock(const StatementBinding& bind, const BindContextSource& contexts, Reads reads,
                      Transaction& transaction) {
  while (true) {
    BoundStatement bound = BindWithFootprint(bind, contexts(transaction.snapshot()), transaction);
    if (reads == Reads::kLocked) {
      bound.needs.Add(bound.reads);
    }
    if (!transaction.Lock(bound.needs)) {
      transaction.NoteReads(bound.reads);
      return std::move(bound.statement);
    }
  }
}

}  // namespace orrery
