#pragma once

#include <atomic>
#include <functional>
#include <string_view>

#include "server/admission/gate.h"
#include "server/postgres/client.h"

namespace orrery::postgres {

/// One request at the gate: a statement, from its Parse to its last row. It may span many messages,
/// and be put aside for others. Of a connection's calls, at most one holds a turn.
class Call final : private Peer {
 public:
  /// If the gate refuses it, `Run` says why.
  explicit Call(Client& client, std::string_view name = "Postgres");
  ~Call() override;

  /// Runs `body` with the connection's session, and keeps what it changes there. Calls may run
  /// within each other. Throws: Error, and then the same one each time.
  void Run(const std::function<void()>& body);
  /// Gives up its turn, and stops its clock, until the next `Run`.
  void Suspend();
  /// While it was suspended: it was cancelled from elsewhere, or passed the stall timeout.
  [[nodiscard]] bool was_dropped() const { return was_dropped_; }

  [[nodiscard]] bool has_committed() const { return has_committed_; }

  // The rest is for use within `Run`.

  [[nodiscard]] Request& request() { return passage_.request(); }
  [[nodiscard]] Activity& activity() { return request().activity(); }
  /// Waits for a turn, unless it has had one. It is listed and logged under the last `sql`.
  void Admit(std::string_view sql);

  /// Its client would take an error for a rollback, so from now on no cancel request or timeout
  /// stops it.
  void NoteCommit();

  /// These wait for the client without a turn. Throws: kCancelled and kDeadlineExceeded.
  void Flush();
  void FlushIfFull();
  /// Flushes before it waits. The message lives until the next one. Also throws if that is refused.
  [[nodiscard]] Message AwaitMessage();

 private:
  [[nodiscard]] bool HasGone() const override;
  [[nodiscard]] bool WasCutOff() const override;
  void Disconnect() override { was_dropped_ = true; }

  void Resume();
  [[nodiscard]] bool IsCalledOff() const;
  /// Returns once `attempt` succeeds.
  void Await(const std::function<bool()>& attempt);

  Client& client_;
  bool is_admitted_ = false;
  bool is_suspended_ = false;
  std::atomic<bool> is_running_ = false;
  std::atomic<bool> was_dropped_ = false;
  std::atomic<bool> has_committed_ = false;
  /// Last, since the gate watches the rest for as long as this lives.
  Gate::Passage passage_;
};

}  // namespace orrery::postgres
