#pragma once

// Internal to the library.

#include <grpcpp/grpcpp.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "client/library/options.h"
#include "client/library/servers.h"
#include "proto/orrery/v1/orrery.grpc.pb.h"

namespace orrery::transport {

/// A header whose value the server gives in a trailer, and which each later call sends back.
///
/// Thread safety: safe.
class EchoedHeader {
 public:
  explicit EchoedHeader(const char* name) : name_(name) {}

  /// Whether it still says, or says again, that there is nothing to remember.
  [[nodiscard]] bool is_none() const;
  [[nodiscard]] std::string value() const;
  void AddTo(grpc::ClientContext& context) const;
  void TakeFrom(const grpc::ClientContext& context);

 private:
  static constexpr std::string_view kNone = "none";

  const char* name_;
  mutable Mutex mutex_;
  std::string value_ ABSL_GUARDED_BY(mutex_){kNone};
};

struct SessionHeaders {
  /// The server that holds its transaction or its temporary tables, if it has any.
  [[nodiscard]] std::optional<std::size_t> home() const;
  void TakeFrom(const grpc::ClientContext& context, std::size_t server);

  EchoedHeader transaction{"orrery-transaction"};
  /// Its settings, and the id of its temporary tables.
  EchoedHeader state{"orrery-session"};

 private:
  std::atomic<std::size_t> home_ = 0;
};

struct Connection {
  explicit Connection(const ClientOptions& options);

  std::string token;
  Reads reads;
  std::shared_ptr<Servers> servers;
  /// Null unless it is a session.
  std::shared_ptr<SessionHeaders> session;
};

/// Where one RPC goes, and on what terms.
struct Route {
  std::shared_ptr<const Connection> connection;
  std::size_t server = 0;
  std::chrono::system_clock::time_point deadline = std::chrono::system_clock::time_point::max();
  std::stop_token stop;
  std::string min_commit;
  bool may_write = false;
};

/// One RPC's credentials, deadline and cancellation.
class Call {
 public:
  explicit Call(Route route);

  [[nodiscard]] v1::Orrery::Stub& stub() const { return *server().stub; }
  [[nodiscard]] grpc::ClientContext* context() { return &context_; }

  /// Throws: Error, unless `status` is OK.
  void Check(const grpc::Status& status) const;

 private:
  [[nodiscard]] const Server& server() const {
    return (*route_.connection->servers)[route_.server];
  }

  Route route_;
  grpc::ClientContext context_;
  std::stop_callback<std::function<void()>> on_stop_;
};

/// A streaming RPC, which is cancelled if it is dropped before its end.
template <typename Stream>
class StreamingCall : public Call {
 public:
  using Call::Call;
  StreamingCall(const StreamingCall&) = delete;
  StreamingCall& operator=(const StreamingCall&) = delete;
  ~StreamingCall() {
    if (stream && !status_) {
      context()->TryCancel();
      stream->Finish();
    }
  }

  [[nodiscard]] bool finished() const { return status_.has_value(); }

  /// False at the end. Throws: Error, each time, if the call has failed.
  template <typename Message>
  bool Read(Message& message) {
    if (!status_) {
      if (stream->Read(&message)) {
        return true;
      }
      status_ = stream->Finish();
    }
    Check(*status_);
    return false;
  }

  std::unique_ptr<Stream> stream;

 private:
  std::optional<grpc::Status> status_;
};

}  // namespace orrery::transport
