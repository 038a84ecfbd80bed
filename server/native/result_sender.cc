#include "server/native/result_sender.h"

#include <fmt/format.h>

#include <utility>

#include "engine/system/setting_definitions.h"
#include "proto/wire/batches.h"
#include "proto/wire/values.h"
#include "server/admission/result_feed.h"

namespace orrery {
namespace {

/// The most that a plain value takes beyond a packed one: its tags, or a number or time as text.
constexpr std::size_t kPlainValueBytes = 64;

void EncodeHeader(const Result& result, std::uint64_t query_id, v1::ResultHeader& header) {
  header.set_tag(result.tag);
  header.set_notice(fmt::to_string(fmt::join(result.notices, "\n")));
  header.set_returns_rows(result.returns_rows);
  header.set_query_id(query_id);
  wire::Encode(result.schema, *header.mutable_fields());
  if (result.rows_affected) {
    header.set_rows_affected(*result.rows_affected);
  }
}

}  // namespace

void ResultSender::Send(Result result, v1::ResultFormat format) {
  v1::ExecuteResponse header;
  EncodeHeader(result, rpc_.activity().id(), *header.mutable_header());
  if (const std::string* zone = rpc_.activity().session().in_force.Find(kTimeZoneSetting)) {
    header.mutable_header()->set_time_zone(*zone);
  }
  Hold(std::move(header));
  const bool is_plain = format == v1::RESULT_FORMAT_ROWS;
  ResultFeed feed(rpc_, std::move(result), is_plain ? kPlainValueBytes : 0);
  for (bool is_first = true; std::optional<Batch> rows = feed.Next(); is_first = false) {
    v1::ExecuteResponse next;
    v1::ExecuteResponse& message = is_first ? *held_ : next;
    if (!is_plain) {
      wire::Encode(*rows, {0, rows->row_count}, *message.mutable_batch());
    }
    for (std::size_t row = 0; is_plain && row < rows->row_count; ++row) {
      wire::EncodeRow(*rows, row, rpc_.activity().session().zone, *message.add_rows());
    }
    rows.reset();
    if (!is_first) {
      Hold(std::move(next));
    }
  }
}

void ResultSender::Finish() {
  if (held_) {
    stream_.WriteLast(*held_, {});
  }
}

void ResultSender::Hold(v1::ExecuteResponse message) {
  if (held_) {
    rpc_.Write(stream_, *held_);
  }
  held_ = std::move(message);
}

}  // namespace orrery
