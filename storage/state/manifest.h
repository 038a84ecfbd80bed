#pragma once

#include <string>
#include <string_view>
#include "storage/files/frames.h"
#include "storage/state/database_state.h"

namespace orrery {

inline constexpr char kManifestName[] = "manifest";

/// The whole file.
[[nodiscard]] std::string EncodeManifest(const DatabaseState& state, const DataFolder& folder);

/// Verifies its header and checksum. Throws: kDataLoss or kUnsupported.
FrameReader OpenManifest(std::string_view bytes, const std::string& path);
[[nodiscard]] std::string ManifestPath(const FileSystem& files);
/// For a manifest that another server has sent. Throws: as `OpenManifest`.
[[nodiscard]] Lineage LineageIn(std::string_view manifest, const std::string& path);

/// Whether a log that has become mostly stale is written anew.
enum class Tidying : std::uint8_t {
  kIfDue,
  kNow,
  /// The disk is full. A log that is lost is written all the same.
  kLater,
};

/// Appends the records that differ from those of `before` to the catalog's log of `after`, and
/// syncs it.
void RecordCatalog(const DatabaseState& before, DatabaseState& after, Tidying tidying,
                   DataFolder& folder);

}  // namespace orrery
