#pragma once

#include <cstdint>
#include <memory>
#include "storage/state/database_state.h"

namespace orrery {

/// What a state takes over from the one before it.
enum class Reuse : std::uint8_t { kAll, kFilesOnly };

/// Reads a manifest, and from the files that it lists, the definitions, the keys and the
/// dimensions. `earlier` is empty, or a replica's state at an earlier commit of the same history,
/// and only what has changed since is read. Throws: kDataLoss, kUnsupported or kResourceExhausted.
[[nodiscard]] std::shared_ptr<DatabaseState> ReadState(FrameReader manifest,
                                                       const DatabaseState& earlier, Reuse reuse,
                                                       const KeyStoreFactory& factory,
                                                       const TaskContext& context);

}  // namespace orrery
