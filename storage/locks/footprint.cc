#include "storage/locks/footprint.h"

namespace orrery {
namespace {

using enum Access;

struct Rule {
  AccessSet excluded;
  AccessSet outdating;
};

constexpr AccessSet kAll = {kUse, kReference, kRead, kAppend, kChange, kMerge, kRenumber, kDefine};

/// In the order of `Access`. Exclusion is mutual.
constexpr std::array<Rule, kEveryAccess.size()> kRules = {{
    {{kDefine}, {kDefine}},
    {{kRenumber, kDefine}, {kRenumber, kDefine}},
    {kWrites, kWrites},
    {{kRead, kRenumber, kDefine}, {kRenumber, kDefine}},
    {{kRead, kChange, kMerge, kRenumber, kDefine}, {kAppend, kChange, kMerge, kRenumber, kDefine}},
    {{kChange, kMerge, kRenumber, kDefine}, kAll},
    {{kReference, kAppend, kChange, kMerge, kRenumber, kDefine}, kAll},
    {kAll, kAll},
}};

AccessSet UnionOf(AccessSet accesses, AccessSet Rule::* part) {
  AccessSet all;
  for (const Access access : kEveryAccess) {
    if (accesses.Has(access)) {
      all.Add(kRules[static_cast<std::size_t>(access)].*part);
    }
  }
  return all;
}

}  // namespace

AccessSet Excluded(AccessSet accesses) { return UnionOf(accesses, &Rule::excluded); }

AccessSet Outdating(AccessSet accesses) { return UnionOf(accesses, &Rule::outdating); }

std::string LockLabel(const QualifiedName& name) {
  // The name of a batch id's lock goes on after a NUL.
  const std::string label = name.name.empty() ? name.schema : name.Label();
  return label.substr(0, label.find('\0'));
}

AccessSet Footprint::Of(const QualifiedName& folded_name) const {
  const auto found = names_.find(folded_name);
  return found == names_.end() ? AccessSet() : found->second;
}

void Footprint::Add(const QualifiedName& name, Access access) {
  names_[name.Folded()].Add({access});
}

void Footprint::Add(const Footprint& other) {
  for (const auto& [name, accesses] : other.names_) {
    names_[name].Add(accesses);
  }
}

Footprint Footprint::Without(const Footprint& other) const {
  Footprint rest;
  for (auto [name, accesses] : names_) {
    accesses.Remove(other.Of(name));
    if (!accesses.empty()) {
      rest.names_.emplace(name, accesses);
    }
  }
  return rest;
}

const QualifiedName* Footprint::FindClash(const Footprint& other) const {
  for (const auto& [name, accesses] : names_) {
    if (Excluded(accesses).Meets(other.Of(name))) {
      return &name;
    }
  }
  return nullptr;
}

}  // namespace orrery
