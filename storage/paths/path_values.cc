#include "storage/paths/path_values.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "proto/types/decimal.h"
#include "proto/types/json_number.h"
#include "proto/types/jsonb.h"
#include "proto/types/text_cursor.h"

namespace orrery {
namespace {

struct WrittenDecimal {
  std::int64_t units = 0;
  std::uint8_t scale = 0;
};

std::optional<WrittenDecimal> ReadWrittenDecimal(std::string_view text) {
  TextCursor cursor(text);
  const bool negative = cursor.Accept('-');
  const std::string_view whole = cursor.TakeWhile(IsDigit);
  const bool has_point = cursor.Accept('.');
  const std::string_view decimals = cursor.TakeWhile(IsDigit);
  if (!cursor.at_end() || whole.empty() || (whole.size() > 1 && whole[0] == '0') ||
      has_point == decimals.empty() || whole.size() + decimals.size() > kMaxInt64Digits) {
    return std::nullopt;
  }
  std::int64_t units = 0;
  for (const std::string_view digits : {whole, decimals}) {
    for (const char digit : digits) {
      units = units * 10 + (digit - '0');
    }
  }
  if (negative && units == 0) {
    return std::nullopt;
  }
  return WrittenDecimal{negative ? -units : units, static_cast<std::uint8_t>(decimals.size())};
}

/// Calls `convert` on the text of each number, and makes a column of what that returns.
template <typename Convert>
Column ShowNumbers(const PathNumbers& numbers, Type type, Convert convert) {
  Column result(type);
  result.Reserve(numbers.units.size());
  std::string text;
  for (std::size_t row = 0; row < numbers.units.size(); ++row) {
    if (numbers.units.IsNull(row)) {
      result.AppendNull();
      continue;
    }
    std::int64_t units = numbers.units.values<std::int64_t>()[row];
    int scale = numbers.style.scale;
    for (; numbers.style.shows_all_decimals == 0 && scale > 0 && units % 10 == 0; --scale) {
      units /= 10;
    }
    text.clear();
    AppendDecimal(units, scale, text);
    result.Append(convert(text));
  }
  return result;
}

}  // namespace

Column TextsOfJsonb(const Column& values) {
  Column result = Column::Uninitialized(kTextType, values.size());
  result.ShareTextOf(values);
  const auto texts = result.mutable_values<std::string_view>();
  std::string scratch;
  for (std::size_t row = 0; row < values.size(); ++row) {
    const std::optional<std::string_view> text =
        values.IsNull(row) ? std::nullopt
                           : Jsonb(values.values<std::string_view>()[row]).AsText(scratch);
    texts[row] =
        text && text->data() == scratch.data() ? result.StoreText(*text) : text.value_or("");
    if (!text) {
      result.mutable_nulls()[row] = 1;
    }
  }
  return result;
}

std::optional<PathNumbers> NumbersOfTexts(const Column& texts) {
  std::vector<WrittenDecimal> decimals(texts.size());
  NumberStyle style;
  for (std::size_t row = 0; row < texts.size(); ++row) {
    if (!texts.IsNull(row)) {
      const auto decimal = ReadWrittenDecimal(texts.values<std::string_view>()[row]);
      if (!decimal) {
        return std::nullopt;
      }
      decimals[row] = *decimal;
      style.scale = std::max(style.scale, decimal->scale);
    }
  }
  Column units = Column::Uninitialized(kBigIntType, texts.size());
  const auto results = units.mutable_values<std::int64_t>();
  for (std::size_t row = 0; row < texts.size(); ++row) {
    const auto [written, scale] = decimals[row];
    const Int128 scaled = written * kPowersOfTen[style.scale - scale];
    if (!FitsDigits(scaled, kMaxInt64Digits)) {
      return std::nullopt;
    }
    results[row] = static_cast<std::int64_t>(scaled);
    style.shows_all_decimals &= texts.IsNull(row) || scale == style.scale ? 1 : 0;
    style.shows_fewest_decimals &= scale == 0 || written % 10 != 0 ? 1 : 0;
  }
  units.AddNullsOf(texts);
  return PathNumbers{std::move(units), style};
}

Column TextsOfNumbers(const PathNumbers& numbers) {
  return ShowNumbers(numbers, kTextType, [](std::string_view text) { return text; });
}

Column JsonbOfNumbers(const PathNumbers& numbers) {
  std::string bytes;
  return ShowNumbers(numbers, kByteaType, [&](std::string_view text) {
    bytes.clear();
    static_cast<void>(AppendJsonbNumber(text, bytes));
    return std::string_view(bytes);
  });
}

PathSummary PathSummary::Of(const FoundPath& path, std::size_t row_count) {
  const Column texts = TextsOfJsonb(path.values);
  PathSummary summary{BlockStatistics::Of(texts)};
  summary.statistics.row_count = row_count;
  summary.statistics.null_count =
      row_count -
      std::ranges::count_if(path.places, [&](std::size_t place) { return !texts.IsNull(place); });
  if (!summary.statistics.all_null()) {
    summary.numbers = NumbersOfTexts(texts);
  }
  if (summary.numbers) {
    summary.numbers->units = path.Spread(summary.numbers->units, row_count);
    const auto is_number = [](std::string_view value) {
      return Jsonb(value).kind() == JsonKind::kNumber;
    };
    summary.numbers->style.has_other_kinds =
        std::ranges::all_of(path.values.values<std::string_view>(), is_number) ? 0 : 1;
  }
  return summary;
}

}  // namespace orrery
