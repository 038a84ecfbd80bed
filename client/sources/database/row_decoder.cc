#include "client/sources/database/row_decoder.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <string_view>
#include <utility>

#include "client/sources/values/piece_builder.h"
#include "client/sources/values/tidy_parser.h"
#include "proto/types/copy_text.h"
#include "proto/types/error.h"
#include "proto/types/time_text.h"
#include "proto/types/utf8.h"

namespace orrery::sources {
namespace {

/// So many rows stay in the cache while their columns are read in turn.
constexpr std::size_t kDecodedAtOnce = 256;

/// Each locale writes every digit, and a minus or parentheses for a debt.
std::string MoneyAsDecimal(std::string_view text, int scale) {
  std::string digits;
  std::ranges::copy_if(text, std::back_inserter(digits), absl::ascii_isdigit);
  if (scale > 0) {
    digits.insert(digits.size() - std::min<std::size_t>(scale, digits.size()), ".");
  }
  return text.find_first_of("-(") == text.npos ? digits : "-" + digits;
}

std::string BitsAsDecimal(std::string_view bytea) {
  constexpr int kHexadecimal = 16;
  bytea.remove_prefix(sizeof "\\x" - 1);
  std::uint64_t number = 0;
  std::from_chars(bytea.data(), bytea.data() + bytea.size(), number, kHexadecimal);
  return std::to_string(number);
}

/// Whether the source takes `text` for a value of `type`, which Orrery's type does not hold.
bool IsInvalidValue(std::string_view text, Type type) {
  constexpr std::size_t kDateSize = sizeof "0000-00-00" - 1;
  if (type.is_exact_number()) {
    return text == "NaN" || text == "Infinity" || text == "-Infinity";
  }
  return type.is_time() && text.size() >= kDateSize && text[4] == '-' && text[7] == '-' &&
         !text.ends_with("BC") && !ParseDate(text.substr(0, kDateSize));
}

class RowDecoder {
 public:
  RowDecoder(std::string rows, const std::vector<ResultColumn>& columns, Conventions& conventions)
      : text_(std::make_shared<std::string>(std::move(rows))),
        columns_(columns),
        conventions_(conventions),
        row_count_(FindFields()),
        builder_(conventions, row_count_) {}

  Piece Decode() {
    const std::size_t column_count = conventions_.requests().size();
    for (std::size_t first = 0; first < row_count_; first += kDecodedAtOnce) {
      for (std::size_t column = 0; column < column_count; ++column) {
        ReadColumn(column, first, std::min(first + kDecodedAtOnce, row_count_));
      }
    }
    for (std::size_t column = 0; column < column_count; ++column) {
      if (builder_.column(column).type().is_string()) {
        builder_.column(column).KeepAlive(text_);
      }
    }
    for (std::size_t row = 0; text_->size() > kMaxRowBytes && row < row_count_; ++row) {
      if (Line(row).size() > kMaxRowBytes) {
        builder_.RefuseRow(
            row, fmt::format("The row is longer than the limit of {} MiB.", kMaxRowBytes >> 20));
      }
    }
    return builder_.Finish([&](std::size_t row, BadRow& bad) { bad.text = Line(row); });
  }

 private:
  /// Returns the number of rows.
  std::size_t FindFields() {
    starts_ = std::make_unique_for_overwrite<std::uint32_t[]>(text_->size() + 2);
    std::uint32_t* next = starts_.get();
    *next++ = 0;
    std::uint32_t offset = 0;
    for (const char character : *text_) {
      *next = ++offset;
      next += character == '\t' || character == '\n' ? 1 : 0;
    }
    text_->append(kTidyPadding, '\0');
    const std::size_t field_count = next - starts_.get() - 1;
    if (field_count % columns_.size() != 0) {
      Fail(ErrorCode::kConflict, "The source's columns changed while it was being read.");
    }
    return field_count / columns_.size();
  }

  [[nodiscard]] std::string_view Fields(std::size_t first, std::size_t count) const {
    return {text_->data() + starts_[first], starts_[first + count] - starts_[first] - 1};
  }
  [[nodiscard]] std::string_view Line(std::size_t row) const {
    return Fields(row * columns_.size(), columns_.size());
  }

  void ReadColumn(std::size_t column, std::size_t first, std::size_t end) {
    const std::size_t position = conventions_.requests()[column].position;
    const TextForm form = columns_[position].form;
    const auto read = [&]<typename T>(auto parse) {
      T* const values = builder_.column(column).mutable_values<T>().data();
      for (std::size_t row = first; row < end; ++row) {
        const std::string_view field = Fields(row * columns_.size() + position, 1);
        T value;
        if (parse(field, value)) [[likely]] {
          values[row] = value;
        } else {
          ReadAnyField(column, row, field);
        }
      }
    };
    const Type type = builder_.column(column).type();
    if (type.is_string() && form != TextForm::kBits) {
      const std::size_t max_bytes = type.max_length == 0 ? kMaxRowBytes : type.max_length;
      const bool is_trimmed = form == TextForm::kPadded || type.id == TypeId::kChar;
      read.operator()<std::string_view>([=](std::string_view field, std::string_view& value) {
        value = is_trimmed ? WithoutPadding(field) : field;
        return value.size() <= max_bytes && value.find('\\') == value.npos;
      });
      return;
    }
    WithTidyParser(type, '.', conventions_.options().zone == absl::TimeZone(),
                   [&]<typename T>(auto parse) {
                     read.operator()<T>([&](std::string_view field, T& value) {
                       return form == TextForm::kPlain && parse(field, value);
                     });
                   });
  }

  [[gnu::noinline]] void ReadAnyField(std::size_t column, std::size_t row, std::string_view field) {
    if (field == kNullField) {
      builder_.SetNull(column, row);
      return;
    }
    const ColumnRequest& request = conventions_.requests()[column];
    const Type type = request.type;
    const std::string_view text = PlainText(columns_[request.position], type, field);
    if (!IsInvalidValue(text, type)) {
      builder_.SetFromText(column, row, text);
    } else if (conventions_.options().invalid_as_null) {
      builder_.SetNull(column, row);
    } else {
      builder_.Refuse(
          column, row,
          fmt::format("{} is not a valid {}. Pass --invalid-as-null to read such values "
                      "as NULL, or make the column {} to keep them.",
                      Quoted(text), type.ToString(), type.is_time() ? "text" : "double precision"));
    }
  }

  /// The text that a column of type `target` should read. It lasts until the next call.
  std::string_view PlainText(const ResultColumn& source, Type target, std::string_view field) {
    const std::string_view text = Unescaped(field, scratch_);
    switch (source.form) {
      case TextForm::kPadded:
        return WithoutPadding(text);
      case TextForm::kMoney:
        return target.is_number() ? scratch_ = MoneyAsDecimal(text, source.type->scale) : text;
      case TextForm::kBits:
        return target == kByteaType ? text : scratch_ = BitsAsDecimal(text);
      case TextForm::kPlain:
        break;
    }
    if (target.is_array() && target.element().is_exact_number() &&
        conventions_.options().invalid_as_null) {
      return scratch_ = absl::StrReplaceAll(
                 std::string(text), {{"NaN", "NULL"}, {"-Infinity", "NULL"}, {"Infinity", "NULL"}});
    }
    return text;
  }

  std::shared_ptr<std::string> text_;
  const std::vector<ResultColumn>& columns_;
  Conventions& conventions_;
  /// Where each field starts in `text_`, and then the end.
  std::unique_ptr<std::uint32_t[]> starts_;
  std::size_t row_count_;
  PieceBuilder builder_;
  std::string scratch_;
};

}  // namespace

Piece DecodeRows(std::string rows, const std::vector<ResultColumn>& columns,
                 Conventions& conventions) {
  return RowDecoder(std::move(rows), columns, conventions).Decode();
}

}  // namespace orrery::sources
