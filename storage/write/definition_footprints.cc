// What each change of a definition locks.

#include "storage/catalog/catalog.h"
#include "storage/transaction.h"

namespace orrery {

Footprint FootprintOfNaming(const QualifiedName& name) {
  Footprint footprint(name, Access::kDefine);
  footprint.Add(SchemaItself(name.schema), Access::kUse);
  return footprint;
}

Footprint FootprintOfSetting(const SetEnum& change, const Snapshot& snapshot) {
  Footprint footprint(SchemaItself(change.schema), Access::kDefine);
  for (const Table* table : snapshot.tables()) {
    if (table->definition().UsesEnum(change.id)) {
      footprint.Add(table->definition().qualified_name(), Access::kDefine);
    }
  }
  return footprint;
}

Footprint FootprintOfRenamingSchema(std::string_view name, const std::string& new_name,
                                    const Snapshot& snapshot) {
  Footprint footprint(SchemaItself(name), Access::kDefine);
  footprint.Add(SchemaItself(new_name), Access::kDefine);
  const auto add_if_member = [&](const QualifiedName& member) {
    if (FoldedName(member.schema) == FoldedName(name)) {
      footprint.Add(member, Access::kDefine);
      footprint.Add({new_name, member.name}, Access::kDefine);
    }
  };
  for (const Table* table : snapshot.tables()) {
    add_if_member(table->definition().qualified_name());
  }
  for (const ViewDefinition* view : snapshot.views()) {
    add_if_member(view->qualified_name());
  }
  return footprint;
}

Footprint FootprintOfCreating(const TableDefinition& definition, const Snapshot& snapshot) {
  Footprint footprint = FootprintOfNaming(definition.qualified_name());
  for (std::size_t index = 0; index < definition.foreign_keys.size(); ++index) {
    if (const TableId target = definition.foreign_keys[index].target;
        target != Transaction::kSelf) {
      footprint.Add(snapshot.table(target).definition().qualified_name(),
                    index == definition.parent_key ? Access::kChange : Access::kReference);
    }
  }
  return footprint;
}

// The read keeps out appends, whose batch ids would go with the old list.
Footprint FootprintOfTruncating(const QualifiedName& table) {
  Footprint footprint(table, Access::kChange);
  footprint.Add(table, Access::kRead);
  return footprint;
}

}  // namespace orrery
