#pragma once

#include <memory>
#include <vector>

#include "engine/execution/key_set.h"
#include "engine/expression/bound_function.h"
#include "engine/expression/expression.h"

namespace orrery {

/// The kernel of a call that tells whether its arguments are a key of a set. It cannot fail.
struct KeyMembership {
  std::shared_ptr<const KeySet> set;
  /// With `kMost` the test only spares work, and may be left out.
  KeySet::Need need = KeySet::Need::kMost;
  /// The keys themselves, if they have one column and are at hand. Otherwise empty.
  Column values;

  /// Null for any other expression.
  [[nodiscard]] static const KeyMembership* Of(const Expression& expression);

  [[nodiscard]] ExpressionPtr CallOn(std::vector<ExpressionPtr> keys) const;
  Column operator()(const Call& call) const;
};

}  // namespace orrery
