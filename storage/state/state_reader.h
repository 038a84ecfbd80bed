#pragma once

#include <memory>
#include "storage/state/database_state.h"

namespace orrery {

/// Reads the folder's manifest, and from the files that it lists, the definitions, the keys and the
/// dimensions. Throws: kDataLoss, kUnsupported or kResourceExhausted.
[[nodiscard]] std::shared_ptr<DatabaseState> LoadState(const KeyStoreFactory& factory,
                                                       const TaskContext& context);

}  // namespace orrery
