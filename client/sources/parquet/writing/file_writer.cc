#include "client/sources/parquet/writing/file_writer.h"

#include <utility>

#include "client/sources/parquet/writing/byte_writer.h"
#include "client/sources/parquet/writing/stored_form.h"
#include "proto/types/json_scanner.h"

namespace orrery::sources::parquet {
namespace {

constexpr std::uint64_t kFullGroupRows = 500'000;
constexpr std::size_t kFullGroupBytes = std::size_t{32} << 20;

}  // namespace

FileWriter::FileWriter(Schema schema, std::string writer)
    : schema_(std::move(schema)), footer_{.writer = std::move(writer)} {
  std::vector<SchemaNode>& nodes = footer_.schema;
  nodes.push_back({.name = "schema", .child_count = schema_.size()});
  std::string& types = footer_.properties[kSqlTypesProperty] = "{";
  for (const Field& field : schema_) {
    if (field.type.is_array()) {
      nodes.push_back({.name = field.name,
                       .repetition = Repetition::kOptional,
                       .child_count = 1,
                       .annotation = {Meaning::kList}});
      nodes.push_back({.name = "list", .repetition = Repetition::kRepeated, .child_count = 1});
    }
    nodes.push_back(LeafFor(field.type.element()));
    nodes.back().name = field.type.is_array() ? "element" : field.name;
    chunks_.emplace_back(field.type);

    types += chunks_.size() > 1 ? "," : "";
    AppendJsonString(field.name, types);
    types += ':';
    AppendJsonString(field.type.ToString(), types);
  }
  types += '}';
}

void FileWriter::Begin(std::string& bytes) {
  if (offset_ == 0) {
    bytes += kMagic;
    offset_ = kMagic.size();
  }
}

void FileWriter::Add(const Batch& rows, std::string& bytes) {
  std::size_t held_bytes = 0;
  for (std::size_t i = 0; i < chunks_.size(); ++i) {
    chunks_[i].Add(rows.columns[i]);
    held_bytes += chunks_[i].held_bytes();
  }
  group_rows_ += rows.row_count;
  if (group_rows_ >= kFullGroupRows || held_bytes >= kFullGroupBytes) {
    EndGroup(bytes);
  }
}

void FileWriter::EndGroup(std::string& bytes) {
  Begin(bytes);
  if (group_rows_ == 0) {
    return;
  }
  RowGroup& group = footer_.row_groups.emplace_back(RowGroup{std::exchange(group_rows_, 0)});
  for (std::size_t i = 0; i < chunks_.size(); ++i) {
    group.chunks.push_back(
        std::exchange(chunks_[i], ChunkWriter(schema_[i].type)).Finish(offset_, bytes));
    offset_ += group.chunks.back().stored_bytes;
  }
}

void FileWriter::Finish(std::string& bytes) {
  EndGroup(bytes);
  const std::size_t start = bytes.size();
  AppendFooter(footer_, bytes);
  AppendRaw(static_cast<std::uint32_t>(bytes.size() - start), bytes);
  bytes += kMagic;
}

}  // namespace orrery::sources::parquet
