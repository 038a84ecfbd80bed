#pragma once

#include <functional>

#include "engine/bind/bind.h"

namespace orrery {

/// A request's zone, time and system tables, for binding to the snapshot of a transaction.
using BindContextSource = std::function<BindContext(const Snapshot&)>;

}  // namespace orrery
