#pragma once

#include <string>
#include <vector>
#include "storage/write/workspace.h"

namespace orrery {

/// A load's batch id, and the tables that it is for.
struct BatchClaim {
  std::string id;
  std::vector<QualifiedName> table_names;

  /// Keeps two loads with one id from committing side by side.
  [[nodiscard]] Footprint footprint() const;
};

/// The batch ids that one transaction has used.
class BatchClaims {
 public:
  BatchClaims(const Committer& committer, const Workspace& workspace)
      : committer_(&committer), workspace_(&workspace) {}

  /// Throws: kAlreadyExists if only some of the tables have the id.
  [[nodiscard]] bool IsRepeated(const BatchClaim& claim) const;
  void Add(const BatchClaim& claim);
  /// Leaves out those of tables that have been truncated or dropped since.
  void AddTo(HistoryEntry& history) const;

 private:
  /// 0 if there is no such table.
  [[nodiscard]] std::uint64_t ListOf(TableId table) const;

  struct Used {
    TableId table{};
    std::uint64_t list = 0;
    std::string id;

    friend auto operator<=>(const Used&, const Used&) = default;
  };

  const Committer* committer_;
  const Workspace* workspace_;
  std::vector<Used> used_;
};

}  // namespace orrery
