#include <set>

#include "engine/system/pg_catalog/tables.h"

// The tables that say something of objects of any kind: what they need, and their comments.

namespace orrery::pg_catalog {
namespace {

/// A row of one of the catalog's tables, or one of its columns.
struct Address {
  Oid table = 0;
  Oid oid = 0;
  std::int64_t column = 0;
};

Address AddressOf(const Relation& relation, std::int64_t column = 0) {
  return {kPgClassOid, relation.oid, column};
}

/// `kind` is n if `needed` cannot go first, a if `object` goes with it, and i for a part of it.
void AddDependency(Batch& rows, Address object, Address needed, char kind) {
  AddRow(rows,
         {object.table, object.oid, object.column, needed.table, needed.oid, needed.column, kind});
}

void AddDependenciesOfRelation(const Relation& relation, Batch& rows) {
  const Picture& picture = *relation.picture;
  AddDependency(rows, AddressOf(relation), {kPgNamespaceOid, relation.schema->oid}, 'n');
  if (relation.view != nullptr) {
    const Address rule{kPgRewriteOid, relation.rule_oid};
    AddDependency(rows, rule, AddressOf(relation), 'i');
    for (const Relation* source : SourcesOf(relation)) {
      AddDependency(rows, rule, AddressOf(*source), 'n');
    }
    return;
  }
  for (const Attribute& column : picture.ColumnsOf(relation)) {
    if (column.type.labels.definition != nullptr) {
      AddDependency(rows, AddressOf(relation, column.number), {kPgTypeOid, OidOf(column.type)},
                    'n');
    }
  }
}

void AddDependenciesOfConstraint(const Constraint& constraint, Batch& rows) {
  const Address address{kPgConstraintOid, constraint.oid};
  for (const std::int64_t column : constraint.columns) {
    AddDependency(rows, address, AddressOf(*constraint.table, column), 'a');
  }
  if (const Relation* target = constraint.target()) {
    for (const std::int64_t column : constraint.index->columns) {
      AddDependency(rows, address, AddressOf(*target, column), 'n');
    }
    AddDependency(rows, address, AddressOf(*constraint.index->relation), 'n');
  } else if (constraint.index != nullptr) {
    AddDependency(rows, AddressOf(*constraint.index->relation), address, 'i');
  }
}

void FillDependencies(const SystemState& state, Batch& rows) {
  const Picture& picture = state.picture();
  for (const Relation& relation : picture.relations()) {
    if (relation.table != nullptr || relation.view != nullptr) {
      AddDependenciesOfRelation(relation, rows);
    }
  }
  for (const Constraint& constraint : picture.constraints()) {
    AddDependenciesOfConstraint(constraint, rows);
  }
  for (const Index& index : picture.indexes()) {
    for (const std::int64_t column : index.is_constraint() ? ColumnNumbers() : index.columns) {
      AddDependency(rows, AddressOf(*index.relation), AddressOf(*index.table, column), 'a');
    }
  }
  for (const Default& value : picture.defaults()) {
    AddDependency(rows, {kPgAttrdefOid, value.oid}, AddressOf(*value.table, value.number), 'a');
  }
  for (const Enum& type : picture.enums()) {
    AddDependency(rows, {kPgTypeOid, type.oid}, {kPgNamespaceOid, type.schema->oid}, 'n');
    AddDependency(rows, {kPgTypeOid, type.oid + 1}, {kPgTypeOid, type.oid}, 'i');
  }
  for (const RowPolicy& policy : picture.policies()) {
    AddDependency(rows, {kPgPolicyOid, policy.oid}, AddressOf(*policy.table), 'a');
  }
}

void FillDescriptions(const SystemState& state, Batch& rows) {
  const Picture& picture = state.picture();
  const auto add = [&](Address address, std::string_view comment) {
    if (!comment.empty()) {
      AddRow(rows, {address.oid, address.table, address.column, comment});
    }
  };
  for (const Namespace& schema : picture.schemas()) {
    add({kPgNamespaceOid, schema.oid}, schema.comment());
  }
  for (const Relation& relation : picture.relations()) {
    add(AddressOf(relation), relation.comment);
    if (relation.table != nullptr ||
        (relation.view != nullptr && !relation.view->column_comments.empty())) {
      for (const Attribute& column : picture.ColumnsOf(relation)) {
        add(AddressOf(relation, column.number), column.comment);
      }
    }
  }
}

}  // namespace

std::vector<const Relation*> SourcesOf(const Relation& view) {
  const Picture& picture = *view.picture;
  // As its text is hidden, so is what it reads.
  if (picture.context().rights.is_limited()) {
    return {};
  }
  std::set<std::uint64_t> ids;
  for (const auto& [id, columns] : view.view->known_columns) {
    ids.insert(id);
  }
  // Those are also the tables behind the views that it reads.
  for (const SourceName& source : view.view->sources) {
    if (const Relation* inner = picture.RelationWithId(source.id); inner && inner->view) {
      for (const auto& [id, columns] : inner->view->known_columns) {
        ids.erase(id);
      }
    }
  }
  for (const SourceName& source : view.view->sources) {
    ids.insert(source.id);
  }
  std::vector<const Relation*> sources;
  for (const std::uint64_t id : ids) {
    if (const Relation* source = picture.RelationWithId(id)) {
      sources.push_back(source);
    }
  }
  return sources;
}

void AddDependencyTables(VirtualTableDefinitions& tables) {
  const ColumnList dependency(
      "classid oid, objid oid, objsubid int4, refclassid oid, refobjid oid, refobjsubid int4, "
      "deptype char");
  const ColumnList description("objoid oid, classoid oid, objsubid int4, description text");
  tables.push_back(FilledTable("pg_depend", dependency.schema, FillDependencies, 2608));
  tables.push_back(FilledTable("pg_description", description.schema, FillDescriptions, 2609));
}

}  // namespace orrery::pg_catalog
