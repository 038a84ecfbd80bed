#pragma once

#include "engine/parse/ast.h"

namespace orrery::binder {

/// Whether a query of WITH RECURSIVE reads itself. If so it is a UNION whose second term does,
/// once, and where more rows in the last round could not take rows out of the next.
///
/// Throws: kInvalidArgument and kUnsupported, for the forms that PostgreSQL refuses.
[[nodiscard]] bool CheckSelfReferences(const ast::CommonTable& table);

}  // namespace orrery::binder
