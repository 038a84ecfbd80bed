#include "engine/bind/alteration_guard.h"

#include <algorithm>

#include "engine/bind/bind_foreign_key.h"
#include "engine/parse/fail_at.h"
#include "proto/types/sql_states.h"

namespace orrery::binder {
namespace {

[[noreturn]] void FailOnDependentKey(std::size_t position, const TableDefinition& table,
                                     const ForeignKey& key) {
  FailAt(position, sqlstate::kDependentObjects,
         "Foreign key \"{}\" of table \"{}\" relies on it. Drop that first, or add CASCADE.",
         key.name, table.qualified_name().Label());
}

void CheckMatchingTypes(const TableDefinition& table, const ForeignKey& key,
                        const TableDefinition& target, std::size_t position) {
  for (std::size_t part = 0; part < std::min(key.columns.size(), target.primary_key.size());
       ++part) {
    const ColumnDefinition& own = table.columns[key.columns[part]];
    const ColumnDefinition& other = target.columns[target.primary_key[part]];
    if (!CanReference(own.type, other.type)) {
      Reject(position,
             "Foreign key \"{}\" could not match {}.{} of type {} with {}.{} of type {}. Drop the "
             "constraint, change both columns, and add it again.",
             key.name, table.name, own.name, own.type.ToString(), target.name, other.name,
             other.type.ToString());
    }
  }
}

}  // namespace

const std::vector<ViewUse>& AlterationGuard::uses() {
  if (!uses_) {
    uses_ = ViewUses(context_);
  }
  return *uses_;
}

void AlterationGuard::ReleaseViews(const std::function<bool(const ViewUse&)>& depends,
                                   std::string_view need, std::size_t position,
                                   Dependents dependents) {
  for (const ViewUse& use : uses()) {
    if (!depends(use) || dropped_views_.contains(use.view)) {
      continue;
    }
    if (dependents == Dependents::kRefuse) {
      Reject(position, "View \"{}\" {}. Drop the view first.", use.view->qualified_name().Label(),
             need);
    }
    dropped_views_.insert(use.view);
    statement_.dependents.views.push_back(use.view->qualified_name());
  }
}

void AlterationGuard::ReleaseColumn(const ColumnDefinition& column, const ast::Name& name,
                                    Dependents dependents) {
  const std::pair read{stored_.id, *stored_.FindColumnById(column.id)};
  ReleaseViews([&](const ViewUse& use) { return use.reads.columns.contains(read); },
               fmt::format("reads column \"{}\"", name.text), name.position, dependents);
}

void AlterationGuard::ReleaseKeys(const TableDefinition& stored, const TableDefinition& remaining,
                                  std::size_t position, Dependents dependents) {
  for (const ForeignKey& key : stored.foreign_keys) {
    if (std::ranges::count(remaining.foreign_keys, key.name, &ForeignKey::name) == 0) {
      ReleaseViews([&](const ViewUse& use) { return use.keys.contains(&key); },
                   fmt::format("follows the foreign key \"{}\"", key.name), position, dependents);
    }
  }
}

void AlterationGuard::DropForeignKey(std::size_t key, std::size_t position, Dependents dependents) {
  for (const ForeignKey& other : wanted().foreign_keys) {
    if (other.header_time && other.header_time->key == key && dependents == Dependents::kRefuse) {
      FailOnDependentKey(position, stored_, other);
    }
  }
  RemoveKeyAndDependents(wanted(), key);
  ReleaseKeys(stored_, wanted(), position, dependents);
}

void AlterationGuard::DropPrimaryKey(std::size_t position, Dependents dependents) {
  const auto check_unreferenced = [&](const TableDefinition& table) {
    const auto key = std::ranges::find(table.foreign_keys, stored_.id, &ForeignKey::target);
    if (key != table.foreign_keys.end() && dependents == Dependents::kRefuse) {
      FailOnDependentKey(position, table, *key);
    }
  };
  check_unreferenced(wanted());
  for (std::size_t key = wanted().foreign_keys.size(); key-- > 0;) {
    if (wanted().foreign_keys[key].target == stored_.id) {
      DropForeignKey(key, position, dependents);
    }
  }
  statement_.dependents.referrers = WithoutKeysTo(*context_.snapshot, {stored_.id});
  for (const TableAlteration& referrer : statement_.dependents.referrers) {
    const TableDefinition& table = context_.snapshot->table(referrer.wanted.id).definition();
    check_unreferenced(table);
    ReleaseKeys(table, referrer.wanted, position, dependents);
  }
  wanted().primary_key.clear();
  wanted().primary_key_name.clear();
}

void AlterationGuard::CheckKeyTypes(std::size_t position) const {
  const Snapshot& snapshot = *context_.snapshot;
  for (const ForeignKey& key : wanted().foreign_keys) {
    CheckMatchingTypes(
        wanted(), key,
        key.target == stored_.id ? wanted() : snapshot.table(key.target).definition(), position);
  }
  if (!statement_.dependents.referrers.empty()) {
    return;
  }
  for (const Table* table : snapshot.tables()) {
    const TableId id = table->definition().id;
    for (const ForeignKey& key : table->definition().foreign_keys) {
      if (key.target == stored_.id && id != stored_.id) {
        // By id, so that the statement is known to rely on it.
        CheckMatchingTypes(snapshot.table(id).definition(), key, wanted(), position);
      }
    }
  }
}

void AlterationGuard::ListViewsToCheck() {
  for (const ViewUse& use : uses()) {
    if (use.reads.tables.contains(stored_.id) && !dropped_views_.contains(use.view) &&
        !ErrorOfQuerying(context_, use.view->qualified_name(), nullptr)) {
      statement_.views_to_check.push_back(use.view->id);
    }
  }
}

}  // namespace orrery::binder
