#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "engine/execution/batch_store.h"
#include "engine/execution/operator.h"

namespace orrery {

/// The rows of a step's first morsels, in memory or on disk, to be read any number of times.
///
/// Thread safety: the const calls are safe together.
class HeldMorsels {
 public:
  /// As `Operator::Produce`.
  using Producer = std::function<void(std::size_t morsel, std::size_t worker, const BatchSink&)>;

  HeldMorsels(const TaskContext& context, std::string_view purpose);

  [[nodiscard]] std::size_t size() const { return morsels_.size(); }
  [[nodiscard]] std::uint64_t row_count() const { return row_count_; }
  /// The worker that produced it.
  [[nodiscard]] std::size_t WorkerOf(std::size_t morsel) const { return morsels_[morsel].worker; }

  /// Adds the morsels before `end`, in parallel.
  void Extend(std::size_t end, const Producer& produce);
  void Give(std::size_t morsel, const BatchSink& sink) const;

 private:
  struct Morsel {
    std::size_t worker = 0;
    /// Batches in the worker's store.
    std::size_t first = 0;
    std::size_t end = 0;
    std::uint64_t row_count = 0;
  };

  TaskContext context_;
  std::vector<BatchStore> stores_;
  std::vector<Morsel> morsels_;
  std::uint64_t row_count_ = 0;
};

}  // namespace orrery
