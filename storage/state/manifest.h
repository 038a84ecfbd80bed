#pragma once

#include <memory>
#include <string>

#include "storage/state/database_state.h"

namespace orrery {

inline constexpr char kManifestName[] = "manifest";

/// The whole file.
[[nodiscard]] std::string EncodeManifest(const DatabaseState& state, const DataFolder& folder);

/// Reads the folder's manifest, and from the files that it lists, the keys and the dimensions.
/// Throws: kDataLoss, kUnsupported or kResourceExhausted.
[[nodiscard]] std::shared_ptr<DatabaseState> LoadState(DataFolder& folder, MemoryBudget& memory);

/// Verifies the manifest's checksum. Gives its size. Throws: kDataLoss.
std::size_t VerifyManifest(FileSystem& files);

}  // namespace orrery
