#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "engine/bind/bind.h"
#include "proto/types/postgres_oids.h"
#include "runtime/mutex.h"

namespace orrery {
struct VirtualTableDefinition;
}

namespace orrery::pg_catalog {

/// The role that owns everything.
inline constexpr Oid kOwnerOid = 10;
inline constexpr std::string_view kOwnerName = "orrery";

/// They count from 1. In an index, 0 stands for an expression.
using ColumnNumbers = std::vector<std::int64_t>;

class Picture;
struct Index;

struct Namespace {
  Oid oid = 0;
  std::string_view name;
  /// Null if it is built in or temporary.
  const SchemaDefinition* stored = nullptr;
  const Picture* picture = nullptr;

  [[nodiscard]] std::string_view comment() const {
    return stored != nullptr ? stored->comment : std::string_view();
  }
};

/// A table, a view or an index. One of its four pointers is set.
struct Relation {
  const Picture* picture = nullptr;
  Oid oid = 0;
  std::string_view name;
  const Namespace* schema = nullptr;
  /// `relkind`: r, v or i.
  char kind = 'r';
  std::string_view comment;

  const Table* table = nullptr;
  const ViewDefinition* view = nullptr;
  const VirtualTableDefinition* built_in = nullptr;
  const Index* index = nullptr;

  /// Of the rule that is a view's query.
  Oid rule_oid = 0;
  const Index* primary_key = nullptr;
  bool has_indexes = false;
  /// At either end.
  bool has_foreign_keys = false;
  int check_count = 0;
};

struct Attribute {
  const Relation* relation = nullptr;
  int number = 0;
  std::string name;
  Type type;
  std::string_view comment;
  /// Only in a table.
  const ColumnDefinition* stored = nullptr;
  /// Null in what is built in, and in an index.
  const Grants* grants = nullptr;

  [[nodiscard]] bool is_required() const { return stored != nullptr && stored->not_null; }
};

/// A column that has a default.
struct Default {
  Oid oid = 0;
  const Relation* table = nullptr;
  int number = 0;
  const ColumnDefinition* column = nullptr;
};

/// One that CREATE INDEX has made, or the one that PostgreSQL would keep for a key.
struct Index {
  const Relation* relation = nullptr;
  const Relation* table = nullptr;
  ColumnNumbers columns;
  /// Null for a primary key.
  const TableConstraint* stored = nullptr;

  [[nodiscard]] bool is_unique() const { return stored == nullptr || stored->is_unique(); }
  [[nodiscard]] bool is_constraint() const { return stored == nullptr || !stored->is_index(); }
};

struct Constraint {
  Oid oid = 0;
  std::string_view name;
  /// `contype`: p, u, f or c.
  char kind = 'c';
  const Relation* table = nullptr;
  /// Never a time that chooses versions.
  ColumnNumbers columns;
  /// Its own, or that of the primary key which it references. Null for a CHECK.
  const Index* index = nullptr;
  /// Null for a primary or foreign key.
  const TableConstraint* stored = nullptr;
  /// A foreign key to a parent, with whose rows its own go.
  bool cascades = false;

  /// Null unless it is a foreign key.
  [[nodiscard]] const Relation* target() const { return kind == 'f' ? index->table : nullptr; }
};

struct Enum {
  Oid oid = 0;
  /// pg_catalog stands in for one that is hidden.
  const Namespace* schema = nullptr;
  const EnumType* definition = nullptr;
  std::vector<Oid> label_oids;
};

struct User {
  Oid oid = 0;
  std::string name;
};

struct RowPolicy {
  Oid oid = 0;
  const Relation* table = nullptr;
  const Policy* stored = nullptr;
};

/// What one caller may see of one snapshot, in PostgreSQL's terms. Every table and function of the
/// catalog reads this and nothing else, so that what is hidden is left out in one place.
///
/// Thread safety: safe.
class Picture {
 public:
  /// `context` outlives it.
  explicit Picture(const BindContext& context);
  Picture(const Picture&) = delete;
  Picture& operator=(const Picture&) = delete;

  [[nodiscard]] const BindContext& context() const { return context_; }

  [[nodiscard]] const std::deque<Namespace>& schemas() const { return schemas_; }
  [[nodiscard]] const std::deque<Relation>& relations() const { return relations_; }
  [[nodiscard]] const std::deque<Index>& indexes() const { return indexes_; }
  [[nodiscard]] const std::deque<Constraint>& constraints() const { return constraints_; }
  [[nodiscard]] const std::deque<Default>& defaults() const { return defaults_; }
  [[nodiscard]] const std::deque<Enum>& enums() const { return enums_; }
  [[nodiscard]] const std::deque<RowPolicy>& policies() const { return policies_; }
  /// The owner, the caller, and those who are named in grants and policies.
  [[nodiscard]] const std::deque<User>& users() const { return users_; }

  /// Worked out on first use, since a view must be bound for it. One that no longer binds has none.
  [[nodiscard]] std::span<const Attribute> ColumnsOf(const Relation& relation) const;

  /// These give null for what is unknown. Names ignore letter case.
  [[nodiscard]] const Namespace* FindSchema(Oid oid) const;
  [[nodiscard]] const Namespace* FindSchema(std::string_view name) const;
  [[nodiscard]] const Relation* FindRelation(Oid oid) const;
  /// An empty schema stands for the search path.
  [[nodiscard]] const Relation* FindRelation(const QualifiedName& name) const;
  [[nodiscard]] const Relation* RelationWithId(std::uint64_t id) const;
  [[nodiscard]] const Attribute* FindColumn(const Relation& relation, std::int64_t number) const;
  [[nodiscard]] const Constraint* FindConstraint(Oid oid) const;
  [[nodiscard]] const Enum* FindEnum(Oid oid) const;
  [[nodiscard]] const Enum* FindEnum(const QualifiedName& name) const;
  [[nodiscard]] const User* FindUser(Oid oid) const;
  [[nodiscard]] const User* FindUser(std::string_view name) const;

  /// Whether the search path finds it by its name alone.
  [[nodiscard]] bool IsOnPath(const Relation& relation) const;
  [[nodiscard]] bool IsOnPath(const Enum& type) const;

  /// What the caller may list of these.
  [[nodiscard]] std::vector<const Grant*> Visible(const Grants& grants) const;
  /// Whether it is a table of which the caller may learn the size.
  [[nodiscard]] bool MayMeasure(const Relation& relation) const;

 private:
  /// `wanted`, or the next that is free.
  Oid Claim(Oid wanted);
  Oid ClaimHash(std::string_view identity);

  void AddSchemas();
  void AddSchema(Namespace schema);
  Relation& AddRelation(Relation relation);
  const Index& AddIndex(Relation& table, std::string_view name, const std::string& identity,
                        Index index);
  void AddConstraint(const std::string& identity, Constraint constraint);
  void AddPartsOf(Relation& table);
  void AddForeignKeysOf(Relation& table);
  void AddEnums();
  void AddEnum(Type type, const Namespace& schema);
  void AddUsers();
  void AddUser(std::string_view name);

  const BindContext& context_;
  std::deque<Namespace> schemas_;
  std::deque<Relation> relations_;
  std::deque<Index> indexes_;
  std::deque<Constraint> constraints_;
  std::deque<Default> defaults_;
  std::deque<Enum> enums_;
  std::deque<RowPolicy> policies_;
  std::deque<User> users_;

  std::unordered_set<Oid> taken_;
  std::unordered_map<Oid, const Namespace*> schemas_by_oid_;
  std::unordered_map<Oid, const Relation*> relations_by_oid_;
  std::unordered_map<std::uint64_t, Relation*> relations_by_id_;
  std::unordered_map<Oid, const Constraint*> constraints_by_oid_;
  std::unordered_map<Oid, const Enum*> enums_by_oid_;
  /// By names in lower case.
  std::unordered_map<std::string, const Namespace*> schemas_by_name_;
  std::map<QualifiedName, const Relation*> relations_by_name_;
  std::map<QualifiedName, const Enum*> enums_by_name_;
  std::unordered_map<std::string, const User*> users_by_name_;

  mutable Mutex columns_mutex_;
  mutable std::unordered_map<Oid, std::vector<Attribute>> columns_ ABSL_GUARDED_BY(columns_mutex_);
};

}  // namespace orrery::pg_catalog
