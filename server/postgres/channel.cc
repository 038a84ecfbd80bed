#include "server/postgres/channel.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "engine/parse/sql_limits.h"
#include "proto/types/sql_states.h"
#include "proto/wire/batches.h"

namespace orrery::postgres {
namespace {

constexpr std::size_t kLengthBytes = 4;
constexpr std::size_t kReadBytes = std::size_t{64} << 10;
static_assert(kReadBytes >= SocketStream::kLeastReadBytes);
constexpr std::size_t kFullBytes = std::size_t{64} << 10;
/// What an idle connection keeps of each buffer.
constexpr std::size_t kKeptBytes = std::size_t{4} << 10;
constexpr std::size_t kMaxSmallMessageBytes = 10'000;
/// No client sends more, so a greater length is no length.
constexpr std::size_t kMaxPlausibleBytes = std::size_t{1} << 30;

/// For a message of a session. 0 if there is no such type.
std::size_t MostBytesOf(char type) {
  if (type == 'Q' || type == 'P') {
    return kMaxSqlBytes + kMaxSmallMessageBytes + sizeof(std::int32_t) * kMaxParameters;
  }
  if (type == 'B' || type == 'd' || type == 'F') {
    return wire::kMaxMessageBytes;
  }
  return std::string_view("CDEHSXcf").find(type) != std::string_view::npos ? kMaxSmallMessageBytes
                                                                           : 0;
}

std::size_t LengthAt(std::string_view bytes) {
  return static_cast<std::uint32_t>(MessageReader(bytes).Int32());
}

}  // namespace

bool Channel::Receive() {
  std::array<char, kReadBytes> arrived;
  const std::size_t count = stream_.Read(arrived);
  const std::size_t skipped = std::min(count, bytes_to_skip_);
  bytes_to_skip_ -= skipped;
  DropTaken();
  in_.append(arrived.data() + skipped, count - skipped);
  return count > 0;
}

void Channel::DropTaken() {
  in_.erase(0, std::exchange(taken_, 0));
  if (memory_.bytes() > 0 && 2 * (in_.size() + kReadBytes) < in_.capacity()) {
    in_.shrink_to_fit();
    memory_.Resize(0);
  }
}

std::optional<Message> Channel::Next() {
  const std::size_t type_bytes = framing_ == Framing::kStartup ? 0 : 1;
  const std::string_view bytes = unread();
  if (bytes.size() < type_bytes + kLengthBytes) {
    return std::nullopt;
  }
  const char type = type_bytes == 0 ? '\0' : bytes.front();
  const std::size_t length = LengthAt(bytes.substr(type_bytes));
  const std::size_t most =
      framing_ == Framing::kSession ? MostBytesOf(type) : kMaxSmallMessageBytes;
  if (most == 0) {
    Fail(sqlstate::kProtocolViolation, "There is no message of type {}.",
         static_cast<std::uint8_t>(type));
  }
  if (length < kLengthBytes ||
      length > (most > kMaxSmallMessageBytes ? kMaxPlausibleBytes : most)) {
    Fail(sqlstate::kProtocolViolation, "The client's message cannot be {} bytes long.", length);
  }
  const std::size_t size = type_bytes + length;
  if (length > most) {
    return Refuse(
        type, size,
        Error(sqlstate::kLimitExceeded,
              fmt::format("The {} is longer than {} MiB. Send bulk data with COPY, a row "
                          "at a time.",
                          type == 'Q' || type == 'P' ? "SQL text" : "message", most >> 20)));
  }
  if (bytes.size() >= size) {
    taken_ += size;
    return Message{type, bytes.substr(0, size).substr(type_bytes + kLengthBytes)};
  }
  if (bytes.size() > kReadBytes && in_.capacity() < bytes.size() + kReadBytes) {
    const std::size_t capacity = std::min(2 * bytes.size(), size) + kReadBytes;
    if (!memory_.TryResize(capacity)) {
      return Refuse(type, size,
                    Error(sqlstate::kOutOfMemory,
                          fmt::format("There is no memory for a message of {} bytes. Send less at "
                                      "once, or raise --memory-limit.",
                                      size)));
    }
    std::string larger;
    larger.reserve(capacity);
    in_.swap(larger.append(bytes));
    taken_ = 0;
  }
  return std::nullopt;
}

Message Channel::Refuse(char type, std::size_t size, const Error& error) {
  const std::size_t arrived = std::min(size, unread().size());
  taken_ += arrived;
  bytes_to_skip_ = size - arrived;
  return {.type = type, .refusal = &refusal_.emplace(error)};
}

std::string Channel::TypesAhead() const {
  constexpr std::size_t kMostTypes = 8;
  std::string types;
  for (std::string_view rest = unread(); !rest.empty() && types.size() < kMostTypes;) {
    types += rest.front();
    if (rest.size() <= kLengthBytes) {
      break;
    }
    const std::size_t length = LengthAt(rest.substr(1));
    if (length < kLengthBytes || length > MostBytesOf(rest.front())) {
      return types + '?';
    }
    if (types.size() == 1 && rest.size() <= length) {
      return "";
    }
    rest.remove_prefix(std::min(1 + length, rest.size()));
  }
  return types;
}

void Channel::LookAhead(const std::function<bool(const Message&)>& visit) const {
  for (std::string_view rest = unread(); rest.size() > kLengthBytes;) {
    const std::size_t length = LengthAt(rest.substr(1));
    if (length < kLengthBytes || length >= rest.size() ||
        !visit({rest.front(), rest.substr(1 + kLengthBytes, length - kLengthBytes)})) {
      return;
    }
    rest.remove_prefix(1 + length);
  }
}

bool Channel::is_full() const { return out_.size() >= kFullBytes; }

bool Channel::Send() {
  while (sent_ < out_.size()) {
    const std::size_t count = stream_.Write(std::string_view(out_).substr(sent_));
    if (count == 0) {
      return false;
    }
    sent_ += count;
  }
  out_.clear();
  sent_ = 0;
  return true;
}

void Channel::Shrink() {
  DropTaken();
  if (in_.empty() && in_.capacity() > kKeptBytes) {
    in_.shrink_to_fit();
    memory_.Resize(0);
  }
  if (out_.capacity() > std::max(kKeptBytes, 2 * out_.size())) {
    out_.shrink_to_fit();
  }
}

}  // namespace orrery::postgres
