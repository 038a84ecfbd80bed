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

  /// With a store for the rows that it has passed, it can go back. With `most_bytes` too, it gives
  /// that up once they take more, or there is no room for them.
  explicit CursorPosition(Source source, std::unique_ptr<BatchStore> passed = nullptr,
                          std::optional<std::size_t> most_bytes = std::nullopt);
  ~CursorPosition();

  /// Returns how many rows it gave to `sink`. After an error it only throws, as rows may be lost.
  std::uint64_t Fetch(const FetchRows& fetch, const Sink& sink);

 private:
  std::uint64_t Move(const FetchRows& fetch, const Sink& sink);
  std::uint64_t Forward(std::int64_t count, const Sink& sink);
  std::uint64_t Backward(std::int64_t count, const Sink& sink);
  /// Gives the row there, if there is one.
  std::uint64_t JumpTo(std::int64_t row, const Sink& sink);
  /// Up to `most` rows, from the one after the position. Nothing at the end.
  std::optional<Batch> RowsAhead(std::int64_t most);
  void Remember(const Batch& rows);
  /// Makes `batch_` the one that holds a row that was passed, and returns its place there.
  std::int64_t Recall(std::int64_t row);
  void RequireScroll() const;

  const Source source_;
  const std::optional<std::size_t> most_bytes_;
  std::unique_ptr<BatchStore> passed_;
  std::size_t passed_bytes_ = 0;
  /// The number of the first row of each batch there.
  std::vector<std::int64_t> first_rows_;
  Batch batch_;
  std::int64_t batch_first_row_ = 0;
  std::int64_t pulled_ = 0;
  std::int64_t position_ = 0;
  bool is_lost_ = false;
};

}  // namespace orrery::postgres
