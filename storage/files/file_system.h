#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace orrery {

/// A file's bytes, which start at a multiple of 8 and outlive the file's removal.
class MappedFile {
 public:
  virtual ~MappedFile() = default;
  [[nodiscard]] virtual std::string_view bytes() const = 0;
  /// Some bytes could not be read, as of a file that was cut short, and zeros took their place.
  [[nodiscard]] virtual bool has_failed() const = 0;
};

/// Thread safety: safe for ranges that do not overlap.
class OpenFile {
 public:
  virtual ~OpenFile() = default;
  virtual void Write(std::uint64_t offset, std::string_view bytes) = 0;
  virtual void Read(std::uint64_t offset, std::span<char> bytes) = 0;
  /// Makes the contents durable, though not the name.
  virtual void Sync() = 0;
  /// A hint that `Sync` will follow, and that these bytes can set out for the disk already.
  virtual void ExpectSync(std::uint64_t /*offset*/, std::uint64_t /*bytes*/) {}
  /// What has been written so far.
  [[nodiscard]] virtual std::shared_ptr<const MappedFile> Map() = 0;
};

/// Differs once a file has been written to.
struct FileStamp {
  std::uint64_t bytes = 0;
  std::int64_t changed_at = 0;

  friend bool operator==(const FileStamp&, const FileStamp&) = default;
};

/// Ends the name of a file that is being written in order to replace another.
inline constexpr std::string_view kDraftEnding = ".next";

/// One flat data folder. All file access passes through here, so that tests can make it fail.
///
/// Thread safety: safe. Throws: kIo, or kResourceExhausted on a full disk, naming the file.
class FileSystem {
 public:
  virtual ~FileSystem() = default;

  /// The folder, for messages.
  [[nodiscard]] virtual std::string location() const = 0;
  [[nodiscard]] virtual std::vector<std::string> List() = 0;
  /// None if the file is missing.
  [[nodiscard]] virtual std::optional<FileStamp> Stamp(const std::string& name) = 0;
  /// Cuts the file to its first `keep_bytes`, and fails if it has fewer. With 0 it may be missing.
  /// Other links to the file, as from an earlier backup, keep their bytes.
  [[nodiscard]] virtual std::unique_ptr<OpenFile> Open(const std::string& name,
                                                       std::uint64_t keep_bytes) = 0;
  [[nodiscard]] virtual std::shared_ptr<const MappedFile> Map(const std::string& name) = 0;
  /// Replaces `to` atomically.
  virtual void Rename(const std::string& from, const std::string& to) = 0;
  virtual void Remove(const std::string& name) = 0;
  /// Makes new names and renames durable.
  virtual void SyncFolder() = 0;
};

/// Creates the folder if it is missing, and locks it for as long as the result lives.
/// Throws: kUnavailable if another process holds the lock.
[[nodiscard]] std::shared_ptr<FileSystem> OpenLocalFolder(const std::string& path);

}  // namespace orrery
