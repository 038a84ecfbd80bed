#include "storage/paths/stored_path.h"

#include "proto/types/error.h"
#include "storage/encoding/block_bytes.h"

namespace orrery {

std::vector<StoredPath> StoredPath::AllOf(const StoredSegment& segment, std::size_t column) {
  std::vector<StoredPath> paths;
  StoredPath path;
  path.segment_ = &segment;
  path.column_ = column;
  const std::uint32_t column_id = segment.layout()->definition.columns[column].id;
  for (std::string_view bytes = segment.state().file->path_directory(); !bytes.empty();) {
    const PathHeader header = *TakePart<PathHeader>(bytes, 1);
    path.name_ = {TakePart<char>(bytes, header.name_bytes), header.name_bytes};
    path.blocks_ = {TakePart<PathBlock>(bytes, header.block_count), header.block_count};
    path.first_entry_ = header.first_entry;
    if (header.column_id == column_id) {
      if (paths.empty() != path.name_.empty()) {
        path.FailFor("are out of order");
      }
      paths.push_back(path);
    }
  }
  return paths;
}

std::vector<const PathBlock*> StoredPath::ByBlock() const {
  std::vector<const PathBlock*> by_block(segment_->block_count());
  std::size_t next = 0;
  for (const PathBlock& block : blocks_) {
    if (block.block < next || block.block >= by_block.size() ||
        block.style.scale > kMaxInt64Digits) {
      FailFor("have a malformed directory");
    }
    by_block[block.block] = &block;
    next = block.block + 1;
  }
  return by_block;
}

std::uint64_t StoredPath::disk_bytes() const {
  std::uint64_t bytes = sizeof(PathHeader) + name_.size() + blocks_.size_bytes();
  for (const PathBlock& block : blocks_) {
    for (const std::uint32_t part : {block.values, block.new_values, block.numbers}) {
      if (part != 0) {
        bytes += sizeof(BlockEntry) + segment_->state().file->path_entries()[EntryOf(part)].bytes;
      }
    }
  }
  return bytes;
}

const BlockStatistics& StoredPath::statistics(std::uint32_t part) const {
  return segment_->state().file->path_entries()[EntryOf(part)].statistics;
}

PathNumbers StoredPath::ReadNumbers(const PathBlock& block) const {
  return {Read(block.numbers).Decode(kBigIntType), block.style};
}

std::span<const std::uint32_t> StoredPath::ReadLeftOut(const PathBlock& block) const {
  if (block.values == 0) {
    return {};
  }
  std::string_view bytes = ReadBytes(block.values);
  const std::size_t count = statistics(block.values).row_count;
  return {TakePart<std::uint32_t>(bytes, count), count};
}

std::size_t StoredPath::EntryOf(std::uint32_t part) const {
  if (part == 0 || first_entry_ + part > segment_->state().file->path_entries().size()) {
    FailFor("have a malformed directory");
  }
  return first_entry_ + part - 1;
}

std::string_view StoredPath::ReadBytes(std::uint32_t part) const {
  const auto bytes = segment_->state().file->ReadPathEntry(EntryOf(part));
  if (!bytes) [[unlikely]] {
    FailFor("fail a checksum");
  }
  return *bytes;
}

void StoredPath::FailFor(std::string_view symptom) const {
  const TableDefinition& table = segment_->layout()->definition;
  Fail(ErrorCode::kDataLoss,
       "Table \"{}\" is damaged: the paths of column \"{}\" in {} {}. Restore it from a backup.",
       table.name, table.columns[column_].name, segment_->state().file->summary().file.file->path(),
       symptom);
}

}  // namespace orrery
