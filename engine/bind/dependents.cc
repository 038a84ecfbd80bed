#include "engine/bind/dependents.h"

#include <algorithm>
#include <utility>

#include "engine/bind/bind_table.h"
#include "proto/types/error.h"
#include "proto/types/sql_states.h"
#include "storage/catalog/definition_edits.h"

namespace orrery {
namespace binder {

std::vector<ViewUse> ViewUses(const BindContext& context) {
  // Whoever makes a view locks what it reads. So a change need not lock the views that it only
  // looks through, and does not wait for changes to unrelated ones.
  BindContext unnoted = context;
  if (context.unnoted_snapshot != nullptr) {
    unnoted.snapshot = context.unnoted_snapshot;
  }
  std::vector<ViewUse> uses;
  for (const ViewDefinition* view : context.snapshot->views()) {
    Binding binding(unnoted);
    try {
      static_cast<void>(BindView(binding, *view));
    } catch (const Error& error) {
      // A view can break, as when it nests too deeply in one that has been replaced. What it read
      // before failing still counts, and it must not stop other changes.
      if (error.code() == ErrorCode::kInternal) {
        throw;
      }
    }
    ViewUse& use = uses.emplace_back(view, std::move(binding.dependencies));
    for (const auto& [key, target] : binding.paths) {
      use.keys.insert(key.key);
    }
    for (const auto& [scan, key] : binding.versioned_scans) {
      if (key) {
        use.keys.insert(key->key);
      }
    }
  }
  return uses;
}

std::optional<Error> ErrorOfQuerying(const BindContext& context, const QualifiedName& name,
                                     const ViewDefinition* new_view) {
  Binding binding(context);
  binding.new_view = new_view;
  const ParsedStatement parsed = ParseSql("SELECT * FROM " + name.Quoted()).at(0);
  try {
    static_cast<void>(
        Finish(binding, BindQuery(binding, {}, *std::get<ast::QueryPtr>(parsed.tree->body))));
  } catch (const Error& error) {
    return error;
  }
  return std::nullopt;
}

void RemoveKeyAndDependents(TableDefinition& table, std::size_t key) {
  for (std::size_t other = table.foreign_keys.size(); other-- > 0;) {
    const std::optional<HeaderColumn>& time = table.foreign_keys[other].header_time;
    if (time && time->key == key) {
      RemoveForeignKey(table, other);
      key -= other < key ? 1 : 0;
    }
  }
  RemoveForeignKey(table, key);
}

std::vector<TableAlteration> WithoutKeysTo(const Snapshot& snapshot,
                                           const std::set<TableId>& targets) {
  const auto goes = [&](const ForeignKey& key) { return targets.contains(key.target); };
  std::vector<TableAlteration> referrers;
  for (const Table* table : snapshot.tables()) {
    const TableDefinition& stored = table->definition();
    if (targets.contains(stored.id) || std::ranges::none_of(stored.foreign_keys, goes)) {
      continue;
    }
    TableDefinition& wanted = referrers.emplace_back(DeclaredForm(stored)).wanted;
    std::vector<ForeignKey>& keys = wanted.foreign_keys;
    while (std::ranges::any_of(keys, goes)) {
      RemoveKeyAndDependents(wanted, std::ranges::find_if(keys, goes) - keys.begin());
    }
  }
  return referrers;
}

}  // namespace binder

void CheckViewSurvives(const ViewDefinition& view, BindContext context) {
  if (view.is_temporary()) {
    context.search_path.temporary_schema = view.schema;
  }
  if (const std::optional<Error> error =
          binder::ErrorOfQuerying(context, view.qualified_name(), nullptr)) {
    Fail(sqlstate::kDependentObjects, "The change would break view \"{}\". Drop the view first. {}",
         view.qualified_name().Label(), error->what());
  }
}

}  // namespace orrery
