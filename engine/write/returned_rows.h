#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <optional>
#include <utility>

#include "engine/execution/spill_space.h"
#include "proto/types/batch.h"

namespace orrery {

/// What RETURNING gives, held until the write has succeeded. All but the first few rows wait on
/// disk, so it needs no budget and may outlive its request.
///
/// Thread safety: one thread at a time.
class ReturnedRows {
 public:
  ReturnedRows(Schema schema, SpillSpace& spill) : schema_(std::move(schema)), spill_(spill) {}

  [[nodiscard]] const Schema& schema() const { return schema_; }

  /// Takes its columns off the end of `rows`. Throws: kResourceExhausted past the spill limit.
  void TakeFrom(Batch& rows);
  /// Gives each batch once, and nothing at the end.
  [[nodiscard]] std::optional<Batch> Next();

 private:
  Schema schema_;
  SpillSpace& spill_;
  std::deque<Batch> first_;
  std::size_t bytes_ = 0;
  std::unique_ptr<SpillFile> file_;
  std::deque<SpillFile::Extent> rest_;
};

}  // namespace orrery
