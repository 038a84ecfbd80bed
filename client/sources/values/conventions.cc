#include "client/sources/values/conventions.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "client/sources/values/date_spelling.h"
#include "client/sources/values/number_spelling.h"

namespace orrery::sources {
namespace {

DateOrder OrderShownBy(std::string_view text) {
  const std::optional<LocalDate> date = LocalDate::Read(TrimPadding(text));
  return date ? date->ShownOrder() : DateOrder::kUnknown;
}

bool HasComma(const Column& texts) {
  return std::ranges::any_of(texts.values<std::string_view>(),
                             [](std::string_view text) { return text.find(',') != text.npos; });
}

}  // namespace

Conventions::Conventions(std::vector<ColumnRequest> requests, const ValueOptions& options,
                         LookAhead look_ahead, bool doubt_points)
    : requests_(std::move(requests)),
      options_(options),
      look_ahead_(std::move(look_ahead)),
      doubt_points_(doubt_points),
      columns_(requests_.size()) {}

template <typename Finding, typename ShownBy, typename GiveUp>
Finding Conventions::Search(std::size_t column, ShownBy shown_by, GiveUp give_up) const {
  if (!look_ahead_) {
    return Finding::kUnknown;
  }
  const auto search = [&](const std::vector<ColumnRequest>& as_text) {
    const PieceReader reader = look_ahead_(as_text);
    while (const PieceTask task = reader()) {
      const Piece piece = task();
      for (const Column& texts : piece.rows.columns) {
        for (const std::string_view text : texts.values<std::string_view>()) {
          if (const Finding shown = shown_by(text); shown != Finding::kUnknown) {
            return shown;
          }
        }
      }
      if (std::ranges::all_of(piece.rows.columns, give_up)) {
        break;
      }
    }
    return Finding::kUnknown;
  };
  const Type type = requests_[column].type;
  std::vector<ColumnRequest> others;
  for (std::size_t i = 0; i < requests_.size(); ++i) {
    const Type other = requests_[i].type;
    if (i != column && (type.is_time() ? other.is_time() : other.is_number())) {
      others.push_back({.position = requests_[i].position});
    }
  }
  const Finding own = search({{.position = requests_[column].position}});
  return own != Finding::kUnknown || others.empty() ? own : search(others);
}

DateOrder Conventions::FindDateOrder(std::size_t column) {
  Findings& found = columns_[column];
  std::call_once(found.once, [&] {
    found.date_order =
        options_.date_order != DateOrder::kUnknown
            ? options_.date_order
            : Search<DateOrder>(column, OrderShownBy, [](const Column&) { return false; });
  });
  return found.date_order;
}

DecimalMark Conventions::FindDecimalMark(std::size_t column) {
  Findings& found = columns_[column];
  std::call_once(found.once, [&] {
    // A large file that starts without commas is not read to its end just to prove its points.
    bool doubt = doubt_points_;
    const auto give_up = [&](const Column& texts) { return !(doubt = doubt || HasComma(texts)); };
    found.decimal_mark = options_.decimal_mark != DecimalMark::kUnknown
                             ? options_.decimal_mark
                             : Search<DecimalMark>(column, MarkShownBy, give_up);
    if (found.decimal_mark == DecimalMark::kComma) {
      found.tidy_point = ',';
    } else if (found.decimal_mark == DecimalMark::kPoint || !doubt_points_) {
      found.tidy_point = '.';
    }
  });
  return found.decimal_mark;
}

}  // namespace orrery::sources
