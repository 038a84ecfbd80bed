#include "storage/files/frames.h"

#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "proto/types/error.h"
#include "storage/encoding/block_bytes.h"

namespace orrery {
namespace {

static_assert(std::endian::native == std::endian::little,
              "Files hold numbers as they lie in memory");

constexpr std::string_view kMagic = "ORRERYDB";
constexpr std::size_t kFrameHeaderBytes = 16;

std::uint64_t NumberAt(std::string_view bytes, std::size_t offset) {
  std::uint64_t number = 0;
  std::memcpy(&number, bytes.data() + offset, sizeof(number));
  return number;
}

}  // namespace

std::uint64_t Checksum(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::string FileHeader() {
  std::string header(kMagic);
  AppendPart(&kFormatVersion, 1, header);
  return header;
}

std::uint64_t CheckFileHeader(std::string_view bytes, const std::string& path) {
  if (bytes.size() < kFileHeaderBytes || !bytes.starts_with(kMagic) ||
      NumberAt(bytes, kMagic.size()) == 0) {
    FailDamaged(path, "it does not start as an Orrery file does");
  }
  const std::uint64_t version = NumberAt(bytes, kMagic.size());
  if (version > kFormatVersion) {
    Fail(ErrorCode::kUnsupported,
         "{} has format version {}, which is newer than this Orrery's version {}. Upgrade Orrery.",
         path, version, kFormatVersion);
  }
  return version;
}

void FailDamaged(const std::string& path, std::string_view symptom) {
  Fail(ErrorCode::kDataLoss, "{} is damaged: {}. Restore it from a backup.", path, symptom);
}

void FrameWriter::AddNumber(std::uint64_t number) { AppendPart(&number, 1, payload_); }

void FrameWriter::AddBytes(std::string_view bytes) {
  AddNumber(bytes.size());
  AppendPart(bytes.data(), bytes.size(), payload_);
}

std::string FrameWriter::Finish() const {
  const std::uint64_t header[] = {payload_.size(), Checksum(payload_)};
  std::string frame;
  frame.reserve(sizeof(header) + payload_.size());
  AppendPart(header, 2, frame);
  frame += payload_;
  return frame;
}

FrameReader::FrameReader(std::string_view& bytes, std::string path, std::uint64_t version)
    : path_(std::move(path)), version_(version) {
  if (bytes.size() < kFrameHeaderBytes || NumberAt(bytes, 0) > bytes.size() - kFrameHeaderBytes) {
    FailDamaged(path_, "a frame runs past its end");
  }
  payload_ = bytes.substr(kFrameHeaderBytes, NumberAt(bytes, 0));
  if (Checksum(payload_) != NumberAt(bytes, sizeof(std::uint64_t))) {
    FailDamaged(path_, "a frame fails its checksum");
  }
  bytes.remove_prefix(kFrameHeaderBytes + payload_.size());
}

std::uint64_t FrameReader::TakeNumber() {
  Expect(payload_.size() >= sizeof(std::uint64_t));
  const std::uint64_t number = NumberAt(payload_, 0);
  payload_.remove_prefix(sizeof(number));
  return number;
}

std::string_view FrameReader::TakeBytes() {
  const std::uint64_t size = TakeNumber();
  Expect(size <= payload_.size() && PaddedBytes(size) <= payload_.size());
  const std::string_view bytes = payload_.substr(0, size);
  payload_.remove_prefix(PaddedBytes(size));
  return bytes;
}

FrameReader FrameReader::TakeRecord() {
  FrameReader record = *this;
  record.payload_ = TakeBytes();
  return record;
}

void FrameReader::Expect(bool well_formed) const {
  if (!well_formed) {
    FailDamaged(path_, "a frame is malformed");
  }
}

LogWriter::LogWriter(FilePrefix log, FileKind kind, DataFolder& folder) : log_(std::move(log)) {
  if (!log_.file) {
    log_.file = folder.NewFile(kind);
  }
  file_ = folder.files().Open(log_.file->name(), log_.bytes);
  if (log_.bytes == 0) {
    file_->Write(0, FileHeader());
    log_.bytes = kFileHeaderBytes;
  }
}

void LogWriter::Append(const FrameWriter& frame) {
  const std::string bytes = frame.Finish();
  file_->Write(log_.bytes, bytes);
  log_.bytes += bytes.size();
}

FilePrefix LogWriter::Finish() {
  file_->Sync();
  return log_;
}

std::shared_ptr<const MappedFile> MapPrefix(const FilePrefix& prefix) {
  auto mapped = prefix.file->files().Map(prefix.file->name());
  if (mapped->bytes().size() < prefix.bytes) {
    FailDamaged(prefix.file->path(),
                fmt::format("it has {} of its {} bytes", mapped->bytes().size(), prefix.bytes));
  }
  return mapped;
}

void ReadLog(const LogTail& tail, const std::function<void(FrameReader&)>& read_frame) {
  if (tail.log.file) {
    ReadFrames(tail, MapPrefix(tail.log)->bytes(), read_frame);
  }
}

void ReadFrames(const LogTail& tail, std::string_view bytes,
                const std::function<void(FrameReader&)>& read_frame) {
  const std::string path = tail.log.file->path();
  bytes = bytes.substr(0, tail.log.bytes);
  const std::uint64_t version = CheckFileHeader(bytes, path);
  if (tail.from > bytes.size()) {
    FailDamaged(path, "it is listed as shorter than it was");
  }
  bytes.remove_prefix(std::max<std::uint64_t>(tail.from, kFileHeaderBytes));
  while (!bytes.empty()) {
    FrameReader frame(bytes, path, version);
    read_frame(frame);
  }
}

}  // namespace orrery
