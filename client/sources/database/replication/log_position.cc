#include "client/sources/database/replication/log_position.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "proto/types/error.h"

namespace orrery::sources {
namespace {

/// Removes a number, and the one character after it.
std::uint64_t TakeLogNumber(std::string_view& rest, int base = 10) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), number, base);
  if (error != std::errc()) {
    Fail(ErrorCode::kInvalidArgument, "\"{}\" is no position in PostgreSQL's log.", rest);
  }
  rest.remove_prefix(std::min<std::size_t>(end - rest.data() + 1, rest.size()));
  return number;
}

Lsn TakeLsn(std::string_view& rest) {
  const std::uint64_t high = TakeLogNumber(rest, 16);
  return high << 32 | TakeLogNumber(rest, 16);
}

}  // namespace

std::string LsnText(Lsn lsn) {
  return fmt::format("{:X}/{:X}", lsn >> 32, static_cast<std::uint32_t>(lsn));
}

Lsn ParseLsn(std::string_view text) { return TakeLsn(text); }

Visibility::Visibility(std::string text) : text_(std::move(text)) {
  std::string_view rest = text_;
  TakeLogNumber(rest);  // The oldest that runs, which the list repeats.
  first_unseen_ = static_cast<Xid>(TakeLogNumber(rest));
  while (!rest.empty()) {
    running_.push_back(static_cast<Xid>(TakeLogNumber(rest)));
  }
  std::ranges::sort(running_);
}

bool Visibility::Sees(Xid xid) const {
  return static_cast<std::int32_t>(xid - first_unseen_) < 0 &&
         !std::ranges::binary_search(running_, xid);
}

Moment ParseMoment(std::string_view row) {
  Visibility visibility(std::string(row.substr(0, row.find('\t'))));
  row.remove_prefix(visibility.text().size() + 1);
  const Lsn log_end = TakeLsn(row);
  return {std::move(visibility), log_end,
          absl::FromUnixMicros(static_cast<std::int64_t>(TakeLogNumber(row)))};
}

}  // namespace orrery::sources
