#include "engine/bind/rights.h"

#include <algorithm>
#include <utility>

#include "engine/parse/names.h"

namespace orrery {
namespace {

constexpr std::initializer_list<Privilege> kTablePrivileges = {
    Privilege::kSelect, Privilege::kInsert, Privilege::kUpdate, Privilege::kDelete,
    Privilege::kTruncate};

}  // namespace

Rights Rights::ToRead() { return Rights(Level::kRead); }
Rights Rights::ToReadAndWrite() { return Rights(Level::kWrite); }
Rights Rights::ToAdminister() { return Rights(Level::kAdmin); }

Rights Rights::GrantedTo(std::string_view name, std::shared_ptr<const Snapshot> last_commit) {
  Rights rights;
  rights.name_ = LowerCase(name);
  rights.last_commit_ = std::move(last_commit);
  return rights;
}

Rights Rights::Within(const Snapshot& snapshot) const {
  Rights rights = *this;
  if (is_limited() && &snapshot != last_commit_.get()) {
    for (const SchemaDefinition* schema : snapshot.schemas()) {
      if (!Holds(Privilege::kUsage, schema->grants)) {
        rights.closed_schemas_.push_back(LowerCase(schema->name));
      }
    }
    std::ranges::sort(rights.closed_schemas_);
  }
  return rights;
}

const TableDefinition* Rights::Today(const TableDefinition& table) const {
  const Table* found = last_commit_ ? last_commit_->TableWithId(table.id) : nullptr;
  return found != nullptr ? &found->definition() : nullptr;
}

const ViewDefinition* Rights::Today(const ViewDefinition& view) const {
  return last_commit_ ? last_commit_->ViewWithId(view.id) : nullptr;
}

bool Rights::RoleHas(Privilege privilege) const {
  return level_ >= Level::kWrite || privilege == Privilege::kSelect;
}

bool Rights::Holds(Privilege privilege, const Grants& grants) const {
  return !grants.empty() && (grants.contains({name_, privilege}) ||
                             grants.contains({std::string(kEveryone), privilege}));
}

bool Rights::Has(Privilege privilege, const TableDefinition& table,
                 std::optional<std::size_t> column) const {
  if (!is_limited()) {
    return RoleHas(privilege);
  }
  const TableDefinition* today = Today(table);
  if (today == nullptr) {
    return false;
  }
  const auto gives = [&](const TableDefinition& known, std::optional<std::size_t> place) {
    return Holds(privilege, known.grants) ||
           (place && Holds(privilege, known.columns[*place].grants));
  };
  return gives(table, column) &&
         (today == &table ||
          gives(*today, column ? today->FindColumnById(table.columns[*column].id) : column));
}

bool Rights::Has(Privilege privilege, const ViewDefinition& view,
                 std::optional<std::size_t> column) const {
  if (!is_limited()) {
    return RoleHas(privilege);
  }
  const ViewDefinition* today = Today(view);
  // The columns of a view have only their positions, which another text may fill otherwise.
  const auto gives = [&](const ViewDefinition& known) {
    return Holds(privilege, known.grants) ||
           (column && *column < known.column_grants.size() && known.query == view.query &&
            Holds(privilege, known.column_grants[*column]));
  };
  return today != nullptr && gives(view) && gives(*today);
}

bool Rights::HasOnAnyColumn(Privilege privilege, const TableDefinition& table) const {
  bool has = Has(privilege, table);
  for (std::size_t column = 0; !has && column < table.columns.size(); ++column) {
    has = Has(privilege, table, column);
  }
  return has;
}

bool Rights::HasOnAnyColumn(Privilege privilege, const ViewDefinition& view) const {
  const auto holds = [&](const Grants& grants) { return Holds(privilege, grants); };
  const auto gives = [&](const ViewDefinition* known) {
    return known != nullptr &&
           (holds(known->grants) || std::ranges::any_of(known->column_grants, holds));
  };
  return Has(privilege, view) || (is_limited() && gives(&view) && gives(Today(view)));
}

template <typename Definition>
bool Rights::MayUseSchemaOf(const Definition& relation) const {
  const SchemaDefinition* schema = last_commit_->FindSchema(Today(relation)->schema);
  return schema != nullptr && Holds(Privilege::kUsage, schema->grants) &&
         (closed_schemas_.empty() ||
          !std::ranges::binary_search(closed_schemas_, LowerCase(relation.schema)));
}

bool Rights::MaySee(const SchemaDefinition& schema) const {
  const auto is_usable = [&](const SchemaDefinition* today) {
    return today->id == schema.id && Holds(Privilege::kUsage, today->grants);
  };
  return !is_limited() || (last_commit_ && Holds(Privilege::kUsage, schema.grants) &&
                           std::ranges::any_of(last_commit_->schemas(), is_usable));
}

bool Rights::MaySee(const TableDefinition& table) const {
  if (!is_limited()) {
    return true;
  }
  const TableDefinition* today = Today(table);
  return today != nullptr && MayUseSchemaOf(table) &&
         std::ranges::any_of(kTablePrivileges,
                             [&](Privilege one) { return HasOnAnyColumn(one, table); });
}

bool Rights::MaySee(const ViewDefinition& view) const {
  const ViewDefinition* today = Today(view);
  return !is_limited() ||
         (today != nullptr && MayUseSchemaOf(view) && HasOnAnyColumn(Privilege::kSelect, view));
}

bool Rights::MaySee(const TableDefinition& table, std::size_t column) const {
  if (!is_limited()) {
    return true;
  }
  const auto has = [&](Privilege privilege) { return Has(privilege, table, column); };
  return (has(Privilege::kSelect) || has(Privilege::kInsert) || has(Privilege::kUpdate)) &&
         MayUseSchemaOf(table);
}

bool Rights::MaySee(const ViewDefinition& view, std::size_t column) const {
  return MaySee(view) && Has(Privilege::kSelect, view, column);
}

bool Rights::MaySeeAll(const TableDefinition& table,
                       const std::vector<std::size_t>& columns) const {
  return std::ranges::all_of(columns, [&](std::size_t column) { return MaySee(table, column); });
}

bool Rights::MayRead(const TableDefinition& table, std::size_t column) const {
  return Has(Privilege::kSelect, table, column) && (!is_limited() || MayUseSchemaOf(table));
}

bool Rights::MayReachTarget(const TableDefinition& table, const ForeignKey& key,
                            ColumnTest may) const {
  const Table* target = last_commit_ ? last_commit_->TableWithId(key.target) : nullptr;
  if (target == nullptr) {
    return !is_limited();
  }
  const TableDefinition& definition = target->definition();
  if (!std::ranges::all_of(definition.primary_key,
                           [&](std::size_t column) { return (this->*may)(definition, column); })) {
    return false;
  }
  if (!key.header_time) {
    return true;
  }
  const ForeignKey& to_header = table.foreign_keys[key.header_time->key];
  if (!MayReachTarget(table, to_header, may)) {
    return false;
  }
  const TableDefinition& header = last_commit_->table(to_header.target).definition();
  const std::optional<std::size_t> time = header.FindColumnById(key.header_time->column_id);
  return time && (this->*may)(header, *time);
}

bool Rights::MayReachOwnColumns(const TableDefinition& table, const ForeignKey& key,
                                ColumnTest may) const {
  const auto may_reach = [&](std::size_t column) { return (this->*may)(table, column); };
  return std::ranges::all_of(key.columns, may_reach) &&
         (!key.time_column || may_reach(*key.time_column)) &&
         (!key.header_time ||
          std::ranges::all_of(table.foreign_keys[key.header_time->key].columns, may_reach));
}

bool Rights::MaySee(const TableDefinition& table, const ForeignKey& key) const {
  return MayReachOwnColumns(table, key, &Rights::MaySee) &&
         MayReachTarget(table, key, &Rights::MaySee);
}

bool Rights::MayFollow(const TableDefinition& table, const ForeignKey& key) const {
  return MayReachOwnColumns(table, key, &Rights::MayRead) && MayFollowFromView(table, key);
}

bool Rights::MayFollowFromView(const TableDefinition& table, const ForeignKey& key) const {
  return MayReachTarget(table, key, &Rights::MayRead);
}

bool Rights::MaySee(const TableDefinition& table, const TableConstraint& constraint) const {
  return !is_limited() || std::ranges::all_of(constraint.Columns(), [&](const std::string& name) {
    return MaySee(table, *table.FindColumn(name));
  });
}

bool Rights::MaySeeGrantsOf(std::string_view grantee) const {
  return !is_limited() || grantee == name_ || grantee == kEveryone;
}

bool Rights::IsBoundByPolicies(const TableDefinition& table) const {
  const TableDefinition* today = Today(table);
  return is_limited() &&
         (today == nullptr || today->has_row_security() || table.has_row_security());
}

std::vector<Rights::PolicySet> Rights::PoliciesFor(Privilege command,
                                                   const TableDefinition& table) const {
  const TableDefinition* today = Today(table);
  if (today == nullptr) {
    return {PolicySet()};
  }
  std::vector<PolicySet> sets;
  for (const TableDefinition* known : {today, today == &table ? nullptr : &table}) {
    if (known == nullptr || !known->has_row_security()) {
      continue;
    }
    PolicySet& policies = sets.emplace_back();
    for (const Policy& policy : known->policies) {
      if (policy.command.value_or(command) == command &&
          std::ranges::any_of(policy.grantees,
                              [&](const std::string& name) { return MaySeeGrantsOf(name); })) {
        policies.push_back(&policy);
      }
    }
  }
  return sets;
}

bool Rights::MayUpdateHiddenRows(const TableDefinition& table) const {
  return IsBoundByPolicies(table) && HasOnAnyColumn(Privilege::kUpdate, table) &&
         PoliciesFor(Privilege::kUpdate, table) != PoliciesFor(Privilege::kSelect, table);
}

bool Rights::MayReadAll(const TableDefinition& table) const {
  for (std::size_t column = 0, count = is_limited() ? table.visible_column_count() : 0;
       column < count; ++column) {
    if (!MayRead(table, column)) {
      return false;
    }
  }
  return !IsBoundByPolicies(table);
}

}  // namespace orrery
