#pragma once

#include "engine/system/session.h"

namespace orrery {

/// Copies all that a statement can change. Other threads may be reading the rest of `to`.
inline void CarryState(const Session& from, Session& to) {
  to.settings = from.settings;
  to.temporary_id = from.temporary_id;
  to.transaction_id = from.transaction_id;
  to.in_force = from.in_force;
  to.zone = from.zone;
  to.temporary_schema = from.temporary_schema;
}

}  // namespace orrery
