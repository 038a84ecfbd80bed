#pragma once

// Internal to the library.

#include <grpcpp/grpcpp.h>

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include <mutex>
#include "client/library/options.h"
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
  void AddTo(grpc::ClientContext& context) const;
  void TakeFrom(const grpc::ClientContext& context);

 private:
  static constexpr std::string_view kNone = "none";

  const char* name_;
  mutable std::mutex mutex_;
  std::string value_{kNone};
};

struct SessionHeaders {
  EchoedHeader transaction{"orrery-transaction"};
  /// Its settings, and the id of its temporary tables.
  EchoedHeader state{"orrery-session"};
};

struct Connection {
  explicit Connection(const ClientOptions& options);

  std::string address;
  std::string token;
  std::shared_ptr<v1::Orrery::Stub> stub;
  /// Null unless it is a session.
  std::shared_ptr<SessionHeaders> session;
};

/// One RPC's credentials, deadline and cancellation.
class Call {
 public:
  Call(std::shared_ptr<const Connection> connection, const CallOptions& options);

  [[nodiscard]] v1::Orrery::Stub& stub() const { return *connection_->stub; }
  [[nodiscard]] grpc::ClientContext* context() { return &context_; }

  /// Throws: Error, unless `status` is OK.
  void Check(const grpc::Status& status) const;

 private:
  std::shared_ptr<const Connection> connection_;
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
