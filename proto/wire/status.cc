#include "proto/wire/status.h"

#include <absl/strings/numbers.h>
#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <array>
#include <string>

#include "proto/types/utf8.h"
#include "proto/wire/utf8.h"

namespace orrery::wire {
namespace {

constexpr const char* kCodeTrailer = "orrery-error";
constexpr const char* kPositionTrailer = "orrery-error-position";

/// Clients accept 8 KiB of trailers, and escaping can triple a message.
constexpr std::size_t kMaxStatusBytes = 2000;

struct Mapping {
  ErrorCode code;
  grpc::StatusCode status;
  std::string_view name;
};

constexpr auto kMappings = std::to_array<Mapping>({
    {ErrorCode::kInvalidArgument, grpc::INVALID_ARGUMENT, "invalid_argument"},
    {ErrorCode::kBadValue, grpc::INVALID_ARGUMENT, "bad_value"},
    {ErrorCode::kNotFound, grpc::NOT_FOUND, "not_found"},
    {ErrorCode::kAlreadyExists, grpc::ALREADY_EXISTS, "already_exists"},
    {ErrorCode::kConstraint, grpc::FAILED_PRECONDITION, "constraint"},
    {ErrorCode::kUnsupported, grpc::UNIMPLEMENTED, "unsupported"},
    {ErrorCode::kConflict, grpc::ABORTED, "conflict"},
    {ErrorCode::kResourceExhausted, grpc::RESOURCE_EXHAUSTED, "resource_exhausted"},
    {ErrorCode::kCancelled, grpc::CANCELLED, "cancelled"},
    {ErrorCode::kDeadlineExceeded, grpc::DEADLINE_EXCEEDED, "deadline_exceeded"},
    {ErrorCode::kUnauthenticated, grpc::UNAUTHENTICATED, "unauthenticated"},
    {ErrorCode::kPermissionDenied, grpc::PERMISSION_DENIED, "permission_denied"},
    {ErrorCode::kUnavailable, grpc::UNAVAILABLE, "unavailable"},
    {ErrorCode::kDataLoss, grpc::DATA_LOSS, "data_loss"},
    {ErrorCode::kInternal, grpc::INTERNAL, "internal"},
    {ErrorCode::kIo, grpc::INTERNAL, "io"},
});

const Mapping& MappingOf(ErrorCode code) {
  const auto* found = std::ranges::find(kMappings, code, &Mapping::code);
  Require(found != kMappings.end(), "every error code has a status");
  return *found;
}

/// Drops the middle, because a message names the cause first and the remedy last.
std::string Shorten(std::string_view message) {
  if (message.size() <= kMaxStatusBytes) {
    return std::string(message);
  }
  std::size_t head = kMaxStatusBytes / 2;
  std::size_t tail = message.size() - kMaxStatusBytes / 2;
  while (head > 0 && !StartsCharacter(message[head])) {
    --head;
  }
  while (tail < message.size() && !StartsCharacter(message[tail])) {
    ++tail;
  }
  return fmt::format("{}...{}", message.substr(0, head), message.substr(tail));
}

std::string Trailer(const grpc::ClientContext& context, const char* name) {
  const auto& trailers = context.GetServerTrailingMetadata();
  const auto found = trailers.find(name);
  return found == trailers.end() ? "" : std::string(found->second.begin(), found->second.end());
}

}  // namespace

std::string_view ErrorName(ErrorCode code) { return MappingOf(code).name; }

grpc::Status ToStatus(const Error& error, grpc::ServerContext& context) {
  const Mapping& mapping = MappingOf(error.code());
  context.AddTrailingMetadata(kCodeTrailer, std::string(mapping.name));
  if (error.position()) {
    context.AddTrailingMetadata(kPositionTrailer, std::to_string(*error.position()));
  }
  return {mapping.status, Shorten(error.what())};
}

Error ToError(const grpc::Status& status, const grpc::ClientContext& context) {
  const auto* found = std::ranges::find(kMappings, Trailer(context, kCodeTrailer), &Mapping::name);
  if (found == kMappings.end()) {
    found = std::ranges::find(kMappings, status.error_code(), &Mapping::status);
  }
  const Error error(found == kMappings.end() ? ErrorCode::kInternal : found->code,
                    status.error_message());
  std::size_t position = 0;
  return absl::SimpleAtoi(Trailer(context, kPositionTrailer), &position) ? error.At(position)
                                                                         : error;
}

}  // namespace orrery::wire
