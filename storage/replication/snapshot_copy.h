#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// A backup, a replica's first copy and each of its later commits are the same exchange: a folder
// says what it holds, and gets what it lacks of one snapshot.

namespace orrery {

struct HeldFile {
  std::string name;
  std::uint64_t bytes = 0;
  /// None for a file as the folder's manifest lists it. Then the line of history vouches for it.
  std::optional<std::uint64_t> checksum;
};

struct Holdings {
  std::vector<HeldFile> files;
  /// Empty unless it is a replica that has its first copy.
  std::string manifest;
};

/// At most a mebibyte of one file. Files come one after another, and the manifest last.
struct SnapshotPiece {
  /// Empty if the piece holds no part of a file.
  std::string_view file_name;
  /// In a file's first piece, how many of the held bytes stay.
  std::uint64_t offset = 0;
  std::string_view data;
  /// Held files with a checksum that the snapshot does not have.
  std::vector<std::string> unused_files;
};

using PieceSink = std::function<void(const SnapshotPiece&)>;

}  // namespace orrery
