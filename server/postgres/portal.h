#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/admission/result_feed.h"
#include "server/postgres/call.h"
#include "server/postgres/statement.h"
#include "server/postgres/values/format.h"

namespace orrery::postgres {

class Conversation;
class CursorPosition;

/// A statement with its parameters, and then its rows, which may be fetched a few at a time. It is
/// a request at the gate from its start until its last row.
///
/// After any error it is spent. It may be used while another portal runs.
class Portal {
 public:
  static constexpr std::uint64_t kAllRows = std::numeric_limits<std::uint64_t>::max();

  /// Whether other statements come before the next Sync, or in the same Query.
  enum class Company { kAlone, kFollowed };

  /// `formats` are as in Bind: none for text, one for all columns, or one for each.
  Portal(Conversation& conversation, std::shared_ptr<Statement> statement,
         std::vector<Value> parameters = {}, std::vector<Format> formats = {});
  Portal(const Portal&) = delete;
  Portal& operator=(const Portal&) = delete;

  [[nodiscard]] Statement& statement() const { return *statement_; }
  /// Until it starts.
  [[nodiscard]] const std::vector<Value>& parameters() const { return parameters_; }
  /// The transaction block's, when this was made.
  [[nodiscard]] std::uint64_t moment() const { return moment_; }
  [[nodiscard]] bool has_started() const { return has_started_; }
  /// It still has a request at the gate.
  [[nodiscard]] bool is_open() const { return call_ != nullptr; }

  /// Runs a statement that writes, or binds and plans a query, unless that has been done.
  /// Requires: the statement is not empty.
  void Start(Company company = Company::kAlone);

  // These require that it has started.

  [[nodiscard]] bool returns_rows() const { return outcome_.returns_rows; }
  [[nodiscard]] const Schema& schema() const { return outcome_.schema; }
  [[nodiscard]] const ColumnSources& sources() const { return outcome_.sources; }
  /// Nothing at the end. Requires: `max_rows` is not 0.
  [[nodiscard]] std::optional<Batch> Next(std::uint64_t max_rows);
  /// Sends DataRows. Returns the command's tag, unless it stopped at `max_rows`.
  [[nodiscard]] std::optional<std::string> Send(std::uint64_t max_rows);

  /// One for each of `schema`'s columns. Throws: if Bind gave another number.
  [[nodiscard]] std::vector<Format> FormatsFor(const Schema& schema) const;
  /// Frees its query if that was cancelled, or timed out, while it waited for the client.
  void CloseIfDropped();

  /// WITH HOLD: it stays if its transaction commits.
  bool is_held = false;
  bool has_outlived_transaction = false;
  bool is_binary_cursor = false;
  bool is_scroll_cursor = false;
  /// Null unless it may scroll, or FETCH or MOVE has named it.
  std::shared_ptr<CursorPosition> position;
  /// For its parameters and its name.
  std::optional<MemoryReservation> memory;

 private:
  void Run(const std::function<void()>& body);
  void Open(Company company);
  void CheckDescriptionHolds();
  [[nodiscard]] std::optional<Batch> Pull(std::uint64_t max_rows);
  void Close();

  Conversation& conversation_;
  const std::uint64_t moment_;
  const std::shared_ptr<Statement> statement_;
  std::vector<Value> parameters_;
  const std::vector<Format> formats_;
  bool has_started_ = false;
  std::optional<Error> failure_;
  /// Without its rows.
  Result outcome_;
  std::unique_ptr<Call> call_;
  /// Null after the last row.
  std::unique_ptr<ResultFeed> feed_;
  /// What a limit on rows has left of a batch.
  Batch rest_;
  std::size_t rest_first_ = 0;
};

}  // namespace orrery::postgres
