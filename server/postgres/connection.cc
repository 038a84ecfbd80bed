#include "server/postgres/connection.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>
#include <optional>

#include "proto/types/sql_states.h"
#include "server/postgres/query_flow.h"
#include "server/postgres/responses.h"
#include "server/postgres/startup.h"
#include "server/telemetry/request_log.h"

namespace orrery::postgres {
namespace {

constexpr std::chrono::seconds kTimeToLogIn = Reactor::kTimeToSpeak;
constexpr std::chrono::seconds kPortalLookInterval(1);

class Connection final : public Reactor::Handler {
 public:
  using Clock = Reactor::Clock;
  using Wait = Reactor::Wait;

  Connection(int socket, Service& service, Welcome welcome)
      : service_(service),
        client_{service.engine, service.gate, Channel(socket, service.memory)},
        startup_(std::in_place, client_, service, welcome) {
    client_.session.connection = client_.channel.stream().PeerAddress();
    client_.session.keeps_transaction_id = true;
    client_.session.keeps_state = true;
  }

  ~Connection() override { service_.clients.Remove(client_); }

  Wait Serve() noexcept override {
    Channel& channel = client_.channel;
    if (channel.out().empty()) {
      client_.wants_cancel = false;  // It came while there was nothing to cancel.
    }
    try {
      // One read for each turn, so that a client that never pauses cannot hold up a shutdown.
      for (bool has_read = false; !channel.is_full() || channel.Send();) {
        const QueryFlow::Progress progress = flow_ ? flow_->Step() : StepStartup();
        if (progress == QueryFlow::Progress::kEnded) {
          channel.Send();
          return {Reactor::Need::kNothingMore};
        }
        if (progress == QueryFlow::Progress::kNeedsInput &&
            (std::exchange(has_read, true) || !channel.Receive())) {
          channel.Send();
          break;
        }
      }
      return Rest();
    } catch (const Error& error) {
      return Refuse(error);
    } catch (const std::exception& exception) {
      spdlog::error("closing a connection: {}", exception.what());
      return {Reactor::Need::kNothingMore};
    }
  }

  Wait Expire() noexcept override {
    if (Clock::now() < deadline_) {
      return NextWait();
    }
    return Refuse(
        Error(sqlstate::kProtocolViolation,
              flow_ ? "The client has stalled for longer than --stall-timeout."
                    : fmt::format("The client did not log in within {} s.", kTimeToLogIn.count())));
  }

  void End(Reactor::Ending ending) noexcept override {
    flow_.reset();
    if (ending == Reactor::Ending::kServerStops) {
      Tell(Error(sqlstate::kShuttingDown, "The server is shutting down."));
    }
  }

 private:
  QueryFlow::Progress StepStartup() {
    const std::optional<Message> message = client_.channel.Next();
    if (!message) {
      return QueryFlow::Progress::kNeedsInput;
    }
    const Startup::Progress progress = startup_->Answer(*message);
    if (progress == Startup::Progress::kLoggedIn) {
      startup_.reset();
      flow_.emplace(client_, service_.memory);
    }
    return progress == Startup::Progress::kEnded ? QueryFlow::Progress::kEnded
                                                 : QueryFlow::Progress::kAnswered;
  }

  Wait Rest() {
    Channel& channel = client_.channel;
    if (channel.stream().is_closed()) {
      return {Reactor::Need::kNothingMore};
    }
    channel.Shrink();
    if (flow_) {
      flow_->Rest();
      deadline_ = channel.has_input() || !channel.out().empty()
                      ? Clock::now() + service_.options.stall_timeout
                      : Clock::time_point::max();
    }
    return NextWait();
  }

  Wait NextWait() {
    const bool has_open_portals = flow_ && flow_->TendPortals();
    return {client_.channel.stream().needs_room() ? Reactor::Need::kRoomForOutput
                                                  : Reactor::Need::kInput,
            has_open_portals ? std::min(deadline_, Clock::now() + kPortalLookInterval) : deadline_};
  }

  Wait Refuse(const Error& error) {
    // The gate has logged those that it refused.
    if (error.code() != ErrorCode::kUnauthenticated &&
        !sqlstate::Is(error, sqlstate::kShuttingDown)) {
      LogRefusal("Postgres", client_.session.connection, error);
    }
    Tell(error);
    return {Reactor::Need::kNothingMore};
  }

  /// If the socket takes it.
  void Tell(const Error& error) {
    const bool is_too_late = !flow_ && startup_ && sqlstate::Is(error, sqlstate::kShuttingDown);
    WriteFatal(is_too_late ? Error(sqlstate::kCannotConnectNow, error.what()) : error,
               client_.channel.out());
    client_.channel.Send();
  }

  Service& service_;
  Client client_;
  /// One or the other.
  std::optional<Startup> startup_;
  std::optional<QueryFlow> flow_;
  Clock::time_point deadline_ = Clock::now() + kTimeToLogIn;
};

}  // namespace

std::unique_ptr<Reactor::Handler> MakeConnection(int socket, Service& service, Welcome welcome) {
  return std::make_unique<Connection>(socket, service, welcome);
}

}  // namespace orrery::postgres
