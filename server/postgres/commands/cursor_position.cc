#include "server/postgres/commands/cursor_position.h"

#include <algorithm>
#include <utility>

#include "engine/execution/batch_store.h"
#include "proto/types/sql_states.h"

namespace orrery::postgres {
namespace {

void DropRows(const Batch& /*rows*/) {}

}  // namespace

CursorPosition::CursorPosition(Source source, std::unique_ptr<BatchStore> passed,
                               std::optional<std::size_t> most_bytes)
    : source_(std::move(source)), most_bytes_(most_bytes), passed_(std::move(passed)) {}

CursorPosition::~CursorPosition() = default;

std::uint64_t CursorPosition::Fetch(const FetchRows& fetch, const Sink& sink) {
  if (std::exchange(is_lost_, true)) {
    Fail(sqlstate::kCursorCannotScroll, "An error has ended the cursor. Declare it again.");
  }
  const std::uint64_t count = Move(fetch, sink);
  is_lost_ = false;
  return count;
}

std::uint64_t CursorPosition::Move(const FetchRows& fetch, const Sink& sink) {
  const std::int64_t count = fetch.count;
  if (fetch.way == FetchRows::Way::kAbsolute) {
    if (count >= 0) {
      return JumpTo(count, sink);
    }
    RequireScroll();
    Forward(FetchRows::kAll, DropRows);
    return JumpTo(position_ + count, sink);
  }
  if (count == 0) {
    const bool is_on_row = position_ > 0 && position_ <= pulled_;
    if (is_on_row && !fetch.only_moves) {
      JumpTo(position_, sink);
    }
    return is_on_row ? 1 : 0;
  }
  if (fetch.way == FetchRows::Way::kRelative) {
    return JumpTo(position_ + count, sink);
  }
  return count > 0 ? Forward(count, sink) : Backward(-count, sink);
}

std::uint64_t CursorPosition::JumpTo(std::int64_t row, const Sink& sink) {
  if (row > position_) {
    Forward(row - position_ - 1, DropRows);
    return Forward(1, sink);
  }
  if (position_ > 0) {
    RequireScroll();
  }
  position_ = std::max<std::int64_t>(row - 1, 0);
  return row > 0 ? Forward(1, sink) : 0;
}

std::uint64_t CursorPosition::Forward(std::int64_t count, const Sink& sink) {
  std::int64_t given = 0;
  while (given < count) {
    std::optional<Batch> rows = RowsAhead(count - given);
    if (!rows) {
      position_ = pulled_ + 1;
      break;
    }
    given += static_cast<std::int64_t>(rows->row_count);
    position_ += static_cast<std::int64_t>(rows->row_count);
    sink(*std::move(rows));
  }
  return given;
}

std::uint64_t CursorPosition::Backward(std::int64_t count, const Sink& sink) {
  if (position_ > 0) {
    RequireScroll();
  }
  std::int64_t given = 0;
  while (given < count && position_ > 1) {
    std::int64_t place = Recall(position_ - 1);
    std::vector<std::uint32_t> places(std::min(count - given, place + 1));
    std::ranges::generate(places, [&] { return place--; });
    given += std::ssize(places);
    position_ -= std::ssize(places);
    sink(batch_.Take(places));
  }
  position_ = given < count ? 0 : position_;
  return given;
}

std::optional<Batch> CursorPosition::RowsAhead(std::int64_t most) {
  if (position_ < pulled_) {
    const std::int64_t place = Recall(position_ + 1);
    return batch_.Slice(place, std::min<std::size_t>(most, batch_.row_count - place));
  }
  std::optional<Batch> rows = source_(most);
  if (rows) {
    Remember(*rows);
    pulled_ += static_cast<std::int64_t>(rows->row_count);
  }
  return rows;
}

void CursorPosition::Remember(const Batch& rows) {
  if (!passed_) {
    return;
  }
  bool is_kept = false;
  try {
    passed_bytes_ += passed_->Add(rows);
    first_rows_.push_back(pulled_ + 1);
    is_kept = !most_bytes_ || passed_bytes_ <= *most_bytes_;
  } catch (const Error&) {
    if (!most_bytes_) {
      throw;
    }
  }
  if (!is_kept) {
    passed_.reset();
    first_rows_ = {};
    batch_ = {};
  }
}

std::int64_t CursorPosition::Recall(std::int64_t row) {
  const auto first = std::ranges::upper_bound(first_rows_, row) - 1;
  if (*first != batch_first_row_) {
    batch_ = passed_->Get(first - first_rows_.begin());
    batch_first_row_ = *first;
  }
  return row - *first;
}

void CursorPosition::RequireScroll() const {
  if (!passed_) {
    Fail(sqlstate::kCursorCannotScroll,
         "The cursor only goes forward. To go back, declare it with SCROLL.");
  }
}

}  // namespace orrery::postgres
