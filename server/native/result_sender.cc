#include "server/native/result_sender.h"

#include <utility>

#include "proto/wire/batches.h"
#include "proto/wire/values.h"

namespace orrery {
namespace {

/// The most that a plain value takes beyond a packed one: its tags, or a number or time as text.
constexpr std::size_t kPlainValueBytes = 64;

void EncodeHeader(const Result& result, std::uint64_t query_id, v1::ResultHeader& header) {
  header.set_tag(result.tag);
  header.set_notice(result.notice);
  header.set_returns_rows(result.returns_rows);
  header.set_query_id(query_id);
  wire::Encode(result.schema, *header.mutable_fields());
  if (result.rows_affected) {
    header.set_rows_affected(*result.rows_affected);
  }
}

}  // namespace

void ResultSender::Send(const Result& result, v1::ResultFormat format, absl::TimeZone zone) {
  const bool is_plain = format == v1::RESULT_FORMAT_ROWS;
  EncodeHeader(result, rpc_.activity().id(), *NextMessage().mutable_header());
  bool is_first = true;
  while (const std::optional<Batch> batch = result.next()) {
    for (const wire::RowRange range :
         wire::SplitIntoMessages(*batch, is_plain ? kPlainValueBytes : 0)) {
      v1::ExecuteResponse& message = std::exchange(is_first, false) ? *held_ : NextMessage();
      if (!is_plain) {
        wire::Encode(*batch, range, *message.mutable_batch());
        continue;
      }
      for (std::size_t row = range.first; row < range.first + range.count; ++row) {
        wire::EncodeRow(*batch, row, zone, *message.add_rows());
      }
    }
  }
}

void ResultSender::Finish() {
  if (held_) {
    stream_.WriteLast(*held_, {});
  }
}

v1::ExecuteResponse& ResultSender::NextMessage() {
  if (held_) {
    rpc_.Write(stream_, *held_);
  }
  return held_.emplace();
}

}  // namespace orrery
