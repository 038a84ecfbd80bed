#include "server/postgres/copy/binary_splitter.h"

#include <utility>

#include "proto/types/sql_states.h"
#include "server/postgres/values/big_endian.h"

namespace orrery::postgres {

RowSplitter::Found BinarySplitter::Take(std::string_view& data, bool is_all, CopyFields& fields) {
  line_ = next_line_;
  has_header_ = has_header_ || TakeHeader(data);
  const Found found = has_header_ ? TakeRow(data, fields) : Found::kTooLittle;
  if (found == Found::kTooLittle && is_all && (!has_header_ || !data.empty())) {
    Fail(sqlstate::kBadCopyFormat, "The data ends inside {}.",
         has_header_ ? "a row" : "its header");
  }
  return found;
}

bool BinarySplitter::TakeHeader(std::string_view& data) {
  constexpr std::string_view kSignature = kBinaryCopyHeader.substr(0, 11);
  if (!kSignature.starts_with(data.substr(0, kSignature.size()))) {
    Fail(sqlstate::kBadCopyFormat, "The data does not start as a binary COPY does.");
  }
  if (data.size() < kBinaryCopyHeader.size()) {
    return false;
  }
  std::string_view rest = data.substr(kSignature.size());
  // A reader may ignore the low flags and the extension.
  if (TakeBigEndian<std::uint32_t>(rest) >> 16 != 0) {
    Fail(sqlstate::kBadCopyFormat, "The header has flags that are not supported.");
  }
  const auto extension_bytes = TakeBigEndian<std::uint32_t>(rest);
  if (rest.size() < extension_bytes) {
    return false;
  }
  data = rest.substr(extension_bytes);
  return true;
}

RowSplitter::Found BinarySplitter::TakeRow(std::string_view& data, CopyFields& fields) {
  if (data.starts_with(kBinaryCopyTrailer)) {
    data.remove_prefix(kBinaryCopyTrailer.size());
    return Found::kEndMark;
  }
  std::string_view rest = data;
  if (rest.size() < sizeof(std::int16_t)) {
    return Found::kTooLittle;
  }
  if (const auto count = TakeBigEndian<std::int16_t>(rest);
      std::cmp_not_equal(count, column_count_)) {
    Fail(sqlstate::kBadCopyFormat, "The row has {} fields for {} columns.", count, column_count_);
  }
  for (fields.clear(); fields.size() < column_count_;) {
    if (rest.size() < sizeof(std::int32_t)) {
      return Found::kTooLittle;
    }
    const auto length = TakeBigEndian<std::int32_t>(rest);
    if (length < -1) {
      Fail(sqlstate::kBadCopyFormat, "A field has the length {}.", length);
    }
    if (length == -1) {
      fields.emplace_back();
    } else if (std::cmp_less(rest.size(), length)) {
      return Found::kTooLittle;
    } else {
      fields.emplace_back(rest.substr(0, length));
      rest.remove_prefix(length);
    }
  }
  data = rest;
  ++next_line_;
  return Found::kRow;
}

}  // namespace orrery::postgres
