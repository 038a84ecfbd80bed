#include "storage/write/batch_claims.h"

#include <algorithm>
#include "proto/types/error.h"

namespace orrery {

Footprint BatchClaim::footprint() const {
  Footprint footprint;
  for (const QualifiedName& name : table_names) {
    footprint.Add({name.schema, name.name + '\0' + id}, Access::kChange);
  }
  return footprint;
}

// An append does not mind if another transaction has truncated the table since its snapshot.
std::uint64_t BatchClaims::ListOf(TableId table) const {
  const TablePtr own = workspace_->work().Find(table);
  const TablePtr old = workspace_->states().base->Find(table);
  const bool is_own_list = !own || !old || own->state().batch_list != old->state().batch_list;
  const TablePtr current = is_own_list ? own : committer_->state()->Find(table);
  return current ? current->state().batch_list : 0;
}

bool BatchClaims::IsRepeated(const BatchClaim& claim) const {
  const auto has_it = [&](const QualifiedName& name) {
    const Table* table = workspace_->work().FindTable(name);
    const TableId id = table != nullptr ? table->definition().id : kNoTable;
    const std::uint64_t list = ListOf(id);
    return list != 0 && (committer_->history().HasBatch(list, claim.id) ||
                         std::ranges::count(used_, Used{id, list, claim.id}) > 0);
  };
  const auto loaded = std::ranges::find_if(claim.table_names, has_it);
  if (loaded == claim.table_names.end()) {
    return false;
  }
  if (const auto other = std::ranges::find_if_not(claim.table_names, has_it);
      other != claim.table_names.end()) {
    Fail(ErrorCode::kAlreadyExists,
         "Batch \"{}\" was already loaded into \"{}\", but not into \"{}\". Load only the tables "
         "that lack it, or use another batch id.",
         claim.id, loaded->Label(), other->Label());
  }
  return true;
}

void BatchClaims::Add(const BatchClaim& claim) {
  for (const QualifiedName& name : claim.table_names) {
    if (const Table* table = workspace_->work().FindTable(name)) {
      used_.push_back({table->definition().id, ListOf(table->definition().id), claim.id});
    }
  }
}

void BatchClaims::AddTo(HistoryEntry& history) const {
  for (const Used& used : used_) {
    if (ListOf(used.table) == used.list) {
      history.batches[used.list].push_back(DigestOfBatchId(used.id));
    }
  }
}

}  // namespace orrery
