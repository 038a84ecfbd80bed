#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "storage/files/stored_file.h"

namespace orrery {

inline constexpr std::uint64_t kFormatVersion = 2;
inline constexpr std::size_t kFileHeaderBytes = 16;

[[nodiscard]] std::uint64_t Checksum(std::string_view bytes);

/// What every file starts with.
[[nodiscard]] std::string FileHeader();
/// Gives the format version. Throws: kDataLoss, or kUnsupported for a newer format.
std::uint64_t CheckFileHeader(std::string_view bytes, const std::string& path);

[[noreturn]] void FailDamaged(const std::string& path, std::string_view symptom);

/// Builds a frame: a checksummed series of numbers and byte strings, each at a multiple of 8.
class FrameWriter {
 public:
  void AddNumber(std::uint64_t number);
  void AddBytes(std::string_view bytes);
  /// For `FrameReader::TakeRecord`.
  void AddRecord(const FrameWriter& record) { AddBytes(record.payload_); }
  /// The frame as it lies in a file.
  [[nodiscard]] std::string Finish() const;

 private:
  std::string payload_;
};

/// Reads one frame in place. Throws: kDataLoss, naming `path`.
class FrameReader {
 public:
  /// Takes the frame off the front of `bytes`, and verifies its checksum.
  FrameReader(std::string_view& bytes, std::string path, std::uint64_t version = kFormatVersion);

  /// The format version of its file.
  [[nodiscard]] std::uint64_t version() const { return version_; }
  [[nodiscard]] std::size_t unread_bytes() const { return payload_.size(); }
  [[nodiscard]] bool at_end() const { return payload_.empty(); }
  std::uint64_t TakeNumber();
  std::string_view TakeBytes();
  /// A string that is itself a series of numbers and strings.
  FrameReader TakeRecord();
  void Expect(bool well_formed) const;

 private:
  std::string_view payload_;
  std::string path_;
  std::uint64_t version_;
};

/// Appends frames to a log: a file of frames that grows with each commit. What a failed commit
/// left past the end is overwritten.
class LogWriter {
 public:
  /// Starts a new file if `log` has none.
  LogWriter(FilePrefix log, FileKind kind, DataFolder& folder);

  void Append(const FrameWriter& frame);
  /// Syncs the file.
  [[nodiscard]] FilePrefix Finish();

 private:
  FilePrefix log_;
  std::unique_ptr<OpenFile> file_;
};

/// Throws: kIo, or kDataLoss if the file is shorter than the prefix.
[[nodiscard]] std::shared_ptr<const MappedFile> MapPrefix(const FilePrefix& prefix);

/// The frames of a log from one of them on.
struct LogTail {
  LogTail(FilePrefix log, std::uint64_t from = 0) : log(std::move(log)), from(from) {}
  /// What `log` has beyond an earlier state of it. That is all, if it has been written anew.
  [[nodiscard]] static LogTail Between(const FilePrefix& earlier, const FilePrefix& log) {
    return {log, earlier.file == log.file ? earlier.bytes : 0};
  }

  FilePrefix log;
  /// Where a frame starts, or 0.
  std::uint64_t from;
};

/// Verifies the checksum of each frame. `bytes` are those of the whole log. Throws: kDataLoss.
void ReadFrames(const LogTail& tail, std::string_view bytes,
                const std::function<void(FrameReader&)>& read_frame);

/// The same for a log that is not mapped yet.
void ReadLog(const LogTail& tail, const std::function<void(FrameReader&)>& read_frame);

}  // namespace orrery
