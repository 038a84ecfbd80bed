#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "engine/parse/connection_command.h"
#include "proto/types/batch.h"

namespace orrery {
class BatchStore;
}

namespace orrery::postgres {

/// Where FETCH and MOVE have left a cursor. Its rows count from 1; before them is 0.
class CursorPosition {
 public:
  /// Gives up to so many of the query's next rows, or nothing at the end.
  using Source = std::function<std::optional<Batch>(std::uint64_t most)>;
  using Sink = std::function<void(Batch)>;

  /// With a store for the rows that it has passed, it can go back.
  explicit CursorPosition(Source source, std::unique_ptr<BatchStore> passed = nullptr);
  ~CursorPosition();

  /// Returns how many rows it gave to `sink`.
  std::uint64_t Fetch(const FetchRows& fetch, const Sink& sink);

 private:
  std::uint64_t Forward(std::int64_t count, const Sink& sink);
  std::uint64_t Backward(std::int64_t count, const Sink& sink);
  /// Gives the row there, if there is one.
  std::uint64_t JumpTo(std::int64_t row, const Sink& sink);
  /// Up to `most` rows, from the one after the position. Nothing at the end.
  std::optional<Batch> RowsAhead(std::int64_t most);
  /// Makes `batch_` the one that holds a row that was passed, and returns its place there.
  std::int64_t Recall(std::int64_t row);
  void RequireScroll() const;

  const Source source_;
  const std::unique_ptr<BatchStore> passed_;
  /// The number of the first row of each batch there.
  std::vector<std::int64_t> first_rows_;
  Batch batch_;
  std::int64_t batch_first_row_ = 0;
  std::int64_t pulled_ = 0;
  std::int64_t position_ = 0;
};

}  // namespace orrery::postgres
