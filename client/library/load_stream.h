#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "proto/types/batch.h"
#include "proto/types/load.h"
#include "proto/types/table_description.h"

namespace orrery {

/// Rows packed for sending. Packing is most of the work, and any thread may do it.
class EncodedBatch {
 public:
  /// `target` is a position in `LoadRequest::targets`, and `rows` has that target's columns. The
  /// server casts a column of another type as INSERT would. A large batch becomes many messages.
  ///
  /// Throws: kInvalidArgument if one row is too large to send.
  EncodedBatch(std::size_t target, const Batch& rows);
  EncodedBatch(EncodedBatch&&) noexcept;
  EncodedBatch& operator=(EncodedBatch&&) noexcept;
  ~EncodedBatch();

 private:
  friend class LoadStream;
  struct Messages;

  std::unique_ptr<Messages> messages_;
};

/// A load in progress. Nothing of it is kept unless `Commit` is called.
///
/// Thread safety: one thread at a time.
class LoadStream {
 public:
  LoadStream(LoadStream&&) noexcept;
  LoadStream& operator=(LoadStream&&) noexcept;
  ~LoadStream();

  /// The batch id has been committed before. There is no need to send rows; they are ignored.
  [[nodiscard]] bool already_loaded() const;
  /// The table of each target, as it is after the request's statements. Empty if already loaded.
  [[nodiscard]] const std::vector<TableDescription>& tables() const;

  /// Waits while the server is behind. Throws: Error, perhaps about rows sent earlier.
  void Send(const EncodedBatch& batch);
  void Send(std::size_t target, const Batch& rows) { Send(EncodedBatch(target, rows)); }

  /// The rows are durable once this returns. Throws: Error. After kUnavailable, kCancelled or
  /// kDeadlineExceeded the load may still have been committed; a batch id makes a retry safe.
  LoadReport Commit();

 private:
  friend class Client;
  struct State;

  explicit LoadStream(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace orrery
