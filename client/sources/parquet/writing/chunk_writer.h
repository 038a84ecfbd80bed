#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/sources/parquet/metadata.h"
#include "proto/types/column.h"

namespace orrery::sources::parquet {

/// Encodes one column of one row group, and holds its compressed pages. An array is a list of three
/// levels. Text has a dictionary until that grows too large, and is plain from then on.
class ChunkWriter {
 public:
  explicit ChunkWriter(Type type);

  void Add(const Column& values);
  [[nodiscard]] std::size_t held_bytes() const;
  /// Appends the chunk, which lies at `offset` in the file. Requires: it has a row.
  [[nodiscard]] ChunkLocation Finish(std::uint64_t offset, std::string& bytes);

 private:
  template <typename T>
  void AddValues(const Column& stored);
  void AddLevels(const Column& arrays, const Column& elements,
                 std::span<const std::uint32_t> starts);
  void AddText(std::string_view text);
  [[nodiscard]] std::size_t page_bytes() const;
  void EndPage();
  void AppendPage(PageHeader header, std::string_view plain, std::string& bytes);
  [[nodiscard]] Statistics Bounds() const;

  Type type_;
  SchemaNode leaf_;
  ChunkLocation chunk_;
  std::string pages_;

  // The open page.
  std::vector<std::uint32_t> repetitions_;
  std::vector<std::uint32_t> definitions_;
  std::vector<std::uint32_t> codes_;
  std::string plain_;

  bool uses_dictionary_;
  absl::flat_hash_map<std::string, std::uint32_t> dictionary_;
  std::string dictionary_page_;

  Value least_;
  Value greatest_;
  /// False once there is a NaN, or a bound too long for the footer.
  bool has_bounds_ = true;
};

}  // namespace orrery::sources::parquet
