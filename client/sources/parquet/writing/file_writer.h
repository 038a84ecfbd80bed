#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/sources/parquet/metadata.h"
#include "client/sources/parquet/writing/chunk_writer.h"
#include "proto/types/batch.h"

namespace orrery::sources::parquet {

/// Writes a Parquet file from start to end. It holds one row group, and each call appends what is
/// ready to `bytes`.
class FileWriter {
 public:
  /// Requires: the names differ. `writer` is the program's name and version.
  FileWriter(Schema schema, std::string writer);

  void Add(const Batch& rows, std::string& bytes);
  void Finish(std::string& bytes);

 private:
  void Begin(std::string& bytes);
  void EndGroup(std::string& bytes);

  Schema schema_;
  Footer footer_;
  std::vector<ChunkWriter> chunks_;
  std::uint64_t group_rows_ = 0;
  std::uint64_t offset_ = 0;
};

}  // namespace orrery::sources::parquet
