#include "server/replica/primary_link.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <grpcpp/grpcpp.h>

#include <chrono>
#include <optional>

#include "proto/types/error.h"
#include "proto/wire/channel.h"
#include "proto/wire/status.h"
#include "runtime/periodic_task.h"
#include "server/access/address.h"
#include "server/access/text_file.h"
#include "server/sockets/tls_context.h"

namespace orrery {
namespace {

constexpr std::chrono::milliseconds kWatchdogInterval(100);
constexpr std::chrono::seconds kLongestSilenceOfAnAnswer(5);
constexpr std::chrono::seconds kLongestSilenceOfACopy(30);

std::string TextOfFileIfNamed(const std::string& path) {
  return path.empty() ? "" : ReadTextFile(path);
}

std::optional<grpc::SslCredentialsOptions> TlsTo(const FollowOptions& options, bool is_trusted) {
  if (options.tls_ca.empty() && options.tls_certificate.empty() &&
      (is_trusted || Address::Parse(options.primary).is_local())) {
    return std::nullopt;
  }
  grpc::SslCredentialsOptions tls{TextOfFileIfNamed(options.tls_ca),
                                  TextOfFileIfNamed(options.tls_key),
                                  TextOfFileIfNamed(options.tls_certificate)};
  // Of a wrong file gRPC would only say that it cannot connect.
  const TlsContext checked({.tls_certificate = options.tls_certificate,
                            .tls_key = options.tls_key,
                            .tls_client_ca = options.tls_ca});
  return tls;
}

}  // namespace

/// Cancels a call that waits too long, since a connection can die without a word.
class PrimaryLink::Watchdog {
 public:
  explicit Watchdog(const Cancellation& stop)
      : stop_(stop),
        task_(kWatchdogInterval, kWatchdogInterval, [this](const Cancellation&) { Look(); }) {}

  [[nodiscard]] const Cancellation& stop() const { return stop_; }

  template <typename Wait>
  auto Guard(grpc::ClientContext& context, std::chrono::seconds longest, const Wait& wait) {
    Watch(&context, longest);
    const absl::Cleanup unwatch = [&] { Watch(nullptr, {}); };
    return wait();
  }

 private:
  void Watch(grpc::ClientContext* context, std::chrono::seconds longest) {
    const MutexLock lock(mutex_);
    context_ = context;
    end_ = Cancellation::Clock::now() + longest;
  }

  void Look() {
    const MutexLock lock(mutex_);
    if (context_ != nullptr && (stop_.is_cancelled() || Cancellation::Clock::now() > end_)) {
      context_->TryCancel();
    }
  }

  const Cancellation& stop_;
  Mutex mutex_;
  grpc::ClientContext* context_ ABSL_GUARDED_BY(mutex_) = nullptr;
  Cancellation::Clock::time_point end_ ABSL_GUARDED_BY(mutex_);
  PeriodicTask task_;
};

class PrimaryLink::Call {
 public:
  Call(PrimaryLink& link, std::chrono::seconds longest_silence)
      : watchdog_(*link.watchdog_), longest_silence_(longest_silence) {
    if (!link.token_.empty()) {
      context_.AddMetadata("authorization", "Bearer " + link.token_);
    }
  }

  [[nodiscard]] grpc::ClientContext* context() { return &context_; }

  template <typename Wait>
  auto Await(const Wait& wait) {
    return watchdog_.Guard(context_, longest_silence_, wait);
  }

  void Check(const grpc::Status& status) const {
    watchdog_.stop().Check();
    switch (status.error_code()) {
      case grpc::OK:
        return;
      case grpc::CANCELLED:
      case grpc::UNKNOWN:  // gRPC's word for some connections that end within a stream.
        Fail(ErrorCode::kUnavailable, "The primary fell silent, or ended the call.");
      case grpc::UNAVAILABLE:
        Fail(ErrorCode::kUnavailable,
             "The primary is not available ({}). Check that it runs. With TLS it needs "
             "--follow-tls-ca, and with --tls-client-ca also --follow-tls-cert.",
             status.error_message());
      case grpc::UNIMPLEMENTED:
        Fail(ErrorCode::kUnsupported, "That server cannot be followed ({}). Upgrade it.",
             status.error_message());
      case grpc::UNAUTHENTICATED:
      case grpc::PERMISSION_DENIED:
        Fail(ErrorCode::kPermissionDenied,
             "{} Give --follow-token-file a token of the primary's with the replica role.",
             status.error_message());
      default:
        break;
    }
    const Error error = wire::ToError(status, context_);
    // Otherwise a file that it names would pass for one of the replica's.
    throw error.code() == ErrorCode::kConstraint
        ? error
        : Error(error.kind(), fmt::format("The primary says: {}", error.what()));
  }

 private:
  Watchdog& watchdog_;
  const std::chrono::seconds longest_silence_;
  grpc::ClientContext context_;
};

PrimaryLink::PrimaryLink(const FollowOptions& options, bool is_trusted, const Cancellation& stop)
    : token_(absl::StripAsciiWhitespace(TextOfFileIfNamed(options.token_file))),
      stub_(v1::Orrery::NewStub(wire::OpenChannel(options.primary, TlsTo(options, is_trusted)))),
      watchdog_(std::make_unique<Watchdog>(stop)) {
  wire::CheckToken(token_);
}

PrimaryLink::~PrimaryLink() = default;

v1::DescribeServerResponse PrimaryLink::Describe(const std::string& known_commit) {
  v1::DescribeServerRequest request;
  request.set_known_commit(known_commit);
  v1::DescribeServerResponse response;
  Call call(*this, kLongestSilenceOfAnAnswer);
  call.Check(call.Await([&] { return stub_->DescribeServer(call.context(), request, &response); }));
  return response;
}

void PrimaryLink::Fetch(const Holdings& held, const PieceSink& sink) {
  v1::BackupRequest request;
  request.set_manifest(held.manifest);
  for (const HeldFile& file : held.files) {
    v1::BackupRequest::File& encoded = *request.add_files();
    encoded.set_name(file.name);
    encoded.set_length(file.bytes);
    if (file.checksum) {
      encoded.set_checksum(*file.checksum);
    }
  }
  Call call(*this, kLongestSilenceOfACopy);
  const auto stream = call.Await([&] { return stub_->Follow(call.context(), request); });
  try {
    for (v1::BackupResponse piece; call.Await([&] { return stream->Read(&piece); });) {
      watchdog_->stop().Check();
      sink({piece.file_name(),
            piece.offset(),
            piece.data(),
            {piece.unused_files().begin(), piece.unused_files().end()}});
    }
  } catch (...) {
    call.context()->TryCancel();
    stream->Finish();
    throw;
  }
  call.Check(call.Await([&] { return stream->Finish(); }));
}

}  // namespace orrery
