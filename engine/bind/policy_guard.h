#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "engine/bind/bind.h"

namespace orrery {

/// Keeps a change of definitions from breaking a policy, or changing what its names mean. Not even
/// CASCADE drops a policy, since that could show rows.
class PolicyGuard {
 public:
  explicit PolicyGuard(const BindContext& before);

  /// Throws: kConstraint.
  void Check(const BindContext& after) const;

 private:
  struct Reading {
    TableId table{};
    std::string policy;
    ViewDefinition condition;
    bool binds = false;
    /// By their ids.
    std::set<std::pair<TableId, std::uint32_t>> columns;
  };

  static void Read(const BindContext& context, Reading& reading);

  std::vector<Reading> readings_;
};

}  // namespace orrery
