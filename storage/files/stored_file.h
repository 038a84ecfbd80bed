#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "storage/files/file_system.h"

namespace orrery {

enum class FileKind : std::uint8_t { kSegment, kDeletions, kKeys, kRows, kLoads, kCatalog };

/// One numbered file of a data folder. Unless a manifest lists it, it is removed with this object.
///
/// Thread safety: safe.
class StoredFile {
 public:
  StoredFile(std::shared_ptr<FileSystem> files, std::uint64_t id, FileKind kind);
  StoredFile(const StoredFile&) = delete;
  StoredFile& operator=(const StoredFile&) = delete;
  ~StoredFile();

  /// Whether a StoredFile could have this name.
  [[nodiscard]] static bool IsName(std::string_view name);

  [[nodiscard]] FileSystem& files() const { return *files_; }
  [[nodiscard]] std::uint64_t id() const { return id_; }
  [[nodiscard]] FileKind kind() const { return kind_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  /// For messages.
  [[nodiscard]] std::string path() const;

  void MarkListed() { listed_ = true; }
  void MarkUnlisted() { listed_ = false; }
  /// A log that is found damaged is never appended to, but written anew from memory, or fetched
  /// again by a replica.
  void MarkDamaged() { is_damaged_ = true; }
  void MarkMended() { is_damaged_ = false; }
  [[nodiscard]] bool is_damaged() const { return is_damaged_; }

 private:
  std::shared_ptr<FileSystem> files_;
  std::uint64_t id_;
  FileKind kind_;
  std::string name_;
  std::atomic<bool> listed_ = false;
  std::atomic<bool> is_damaged_ = false;
};

/// The front of a file, as far as one commit has written it. `file` is null before the first write.
struct FilePrefix {
  std::shared_ptr<StoredFile> file;
  std::uint64_t bytes = 0;

  /// The file is marked as damaged, is missing, or lacks some of the bytes.
  [[nodiscard]] bool IsLost() const;
  /// Gives back the space of what a failed commit has appended, if it can.
  void CutBack() const;

  friend bool operator==(const FilePrefix&, const FilePrefix&) = default;
};

/// Hands out the numbers of files, tables and key spaces.
///
/// Thread safety: safe.
class DataFolder {
 public:
  explicit DataFolder(std::shared_ptr<FileSystem> files) : files_(std::move(files)) {}

  [[nodiscard]] FileSystem& files() const { return *files_; }
  [[nodiscard]] std::uint64_t next_id() const { return next_id_; }
  void ContinueFrom(std::uint64_t next_id) { next_id_ = next_id; }

  [[nodiscard]] std::uint64_t NewId() { return next_id_++; }
  /// Only names the file.
  [[nodiscard]] std::shared_ptr<StoredFile> NewFile(FileKind kind);
  /// A file that the manifest lists.
  [[nodiscard]] std::shared_ptr<StoredFile> ListedFile(std::uint64_t id, FileKind kind) const;

 private:
  std::shared_ptr<FileSystem> files_;
  std::atomic<std::uint64_t> next_id_ = 1;
};

}  // namespace orrery
