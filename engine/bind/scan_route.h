#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "engine/bind/binding.h"

namespace orrery::binder {

/// The way from the top of a plan down to a scan, through steps that only project, filter, sort or
/// join. Any column of the scan can be carried up it without changing the plan's rows.
class ScanRoute {
 public:
  [[nodiscard]] static std::optional<ScanRoute> Find(Plan& plan, const ScanNode& scan);

  [[nodiscard]] ScanNode& scan() const { return *scan_; }
  /// Makes the plan give a column of the scan.
  [[nodiscard]] ExpressionPtr Expose(Binding& binding, std::size_t column) const;

 private:
  bool Descend(Plan& step, const ScanNode& scan);

  ScanNode* scan_ = nullptr;
  std::vector<ProjectNode*> projections_;
};

}  // namespace orrery::binder
