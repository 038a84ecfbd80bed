#include "client/sources/parquet/writing/chunk_writer.h"

#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <type_traits>

#include "client/sources/parquet/integer_encodings.h"
#include "client/sources/parquet/writing/byte_writer.h"
#include "client/sources/parquet/writing/stored_form.h"
#include "proto/types/array.h"

namespace orrery::sources::parquet {
namespace {

constexpr std::size_t kFullPageBytes = std::size_t{1} << 20;
constexpr std::size_t kFullDictionaryBytes = std::size_t{1} << 20;
constexpr std::size_t kMaxBoundBytes = 256;
constexpr int kZstdLevel = 1;

/// The definition levels of a list's entries.
enum ListLevel : std::uint32_t { kNullList, kEmptyList, kNullEntry, kPresentEntry };

void AppendWithLength(std::string_view value, std::string& bytes) {
  AppendRaw(static_cast<std::uint32_t>(value.size()), bytes);
  bytes += value;
}

void AppendLevels(std::span<const std::uint32_t> levels, int width, std::string& bytes) {
  std::string runs;
  AppendRuns(levels, width, runs);
  AppendWithLength(runs, bytes);
}

void AppendBits(std::string_view flags, std::string& bytes) {
  const std::size_t start = bytes.size();
  bytes.append((flags.size() + 7) / 8, '\0');
  for (std::size_t i = 0; i < flags.size(); ++i) {
    bytes[start + i / 8] = static_cast<char>(bytes[start + i / 8] | flags[i] << i % 8);
  }
}

}  // namespace

ChunkWriter::ChunkWriter(Type type)
    : type_(type),
      leaf_(LeafFor(type.element())),
      chunk_{.codec = Codec::kZstd},
      uses_dictionary_(leaf_.storage == Storage::kBytes) {}

void ChunkWriter::Add(const Column& values) {
  Column stored;
  if (type_.is_array()) {
    const FlatArrays flat = Flatten(values);
    AddLevels(values, flat.elements, flat.starts);
    stored = ToStored(flat.elements);
  } else {
    const std::size_t start = definitions_.size();
    definitions_.resize(start + values.size(), 1);
    std::ranges::transform(values.nulls(), std::span(definitions_).subspan(start).begin(),
                           [](std::uint8_t is_null) { return is_null ^ 1; });
    stored = ToStored(values);
  }
  VisitPhysical(stored.type(), [&]<typename T>() { AddValues<T>(stored); });
  if (uses_dictionary_ && dictionary_page_.size() >= kFullDictionaryBytes) {
    EndPage();
    uses_dictionary_ = false;
  } else if (page_bytes() >= kFullPageBytes) {
    EndPage();
  }
}

void ChunkWriter::AddLevels(const Column& arrays, const Column& elements,
                            std::span<const std::uint32_t> starts) {
  for (std::size_t row = 0; row < arrays.size(); ++row) {
    if (starts[row] == starts[row + 1]) {
      repetitions_.push_back(0);
      definitions_.push_back(arrays.IsNull(row) ? kNullList : kEmptyList);
    }
    for (std::size_t element = starts[row]; element < starts[row + 1]; ++element) {
      repetitions_.push_back(element == starts[row] ? 0 : 1);
      definitions_.push_back(elements.IsNull(element) ? kNullEntry : kPresentEntry);
    }
  }
}

template <typename T>
void ChunkWriter::AddValues(const Column& stored) {
  const auto values = stored.values<T>();
  const auto nulls = stored.nulls();
  std::optional<std::pair<T, T>> bounds;
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (!nulls.empty() && nulls[row] != 0) {
      continue;
    }
    const T value = values[row];
    bounds = bounds ? std::pair(std::min(bounds->first, value), std::max(bounds->second, value))
                    : std::pair(value, value);
    if constexpr (std::is_same_v<T, std::string_view>) {
      AddText(value);
    } else {
      AppendPlain(value, leaf_, plain_);
    }
    if constexpr (std::is_same_v<T, double>) {
      has_bounds_ = has_bounds_ && !std::isnan(value);
    }
  }
  if constexpr (std::is_same_v<T, std::string_view>) {
    has_bounds_ = has_bounds_ && (!bounds || std::max(bounds->first.size(),
                                                      bounds->second.size()) <= kMaxBoundBytes);
  }
  if (bounds && has_bounds_) {
    if (least_.is_null() || bounds->first < least_.As<T>()) {
      least_ = Value::Of(stored.type(), bounds->first);
    }
    if (greatest_.is_null() || bounds->second > greatest_.As<T>()) {
      greatest_ = Value::Of(stored.type(), bounds->second);
    }
  }
}

void ChunkWriter::AddText(std::string_view text) {
  if (!uses_dictionary_) {
    return AppendWithLength(text, plain_);
  }
  auto found = dictionary_.find(absl::string_view(text.data(), text.size()));
  if (found == dictionary_.end()) {
    found = dictionary_.emplace(std::string(text), dictionary_.size()).first;
    AppendWithLength(text, dictionary_page_);
  }
  codes_.push_back(found->second);
}

std::size_t ChunkWriter::page_bytes() const {
  return plain_.size() +
         (repetitions_.size() + definitions_.size() + codes_.size()) * sizeof(std::uint32_t);
}

std::size_t ChunkWriter::held_bytes() const {
  return pages_.size() + page_bytes() + 2 * dictionary_page_.size() +
         dictionary_.capacity() * sizeof(decltype(dictionary_)::value_type);
}

void ChunkWriter::EndPage() {
  if (definitions_.empty()) {
    return;
  }
  std::string page;
  if (type_.is_array()) {
    AppendLevels(repetitions_, 1, page);
  }
  AppendLevels(definitions_, type_.is_array() ? 2 : 1, page);
  if (!codes_.empty()) {
    const int width = std::max<int>(std::bit_width(dictionary_.size() - 1), 1);
    page += static_cast<char>(width);
    AppendRuns(codes_, width, page);
  } else if (leaf_.storage == Storage::kBoolean) {
    AppendBits(plain_, page);
  } else {
    page += plain_;
  }
  AppendPage({.value_count = definitions_.size(),
              .encoding = codes_.empty() ? Encoding::kPlain : Encoding::kDictionary},
             page, pages_);
  chunk_.value_count += definitions_.size();
  chunk_.statistics.null_count +=
      definitions_.size() - std::ranges::count(definitions_, type_.is_array() ? kPresentEntry : 1U);
  // With many columns, memory that each kept for its next page would add up.
  repetitions_ = std::vector<std::uint32_t>();
  definitions_ = std::vector<std::uint32_t>();
  codes_ = std::vector<std::uint32_t>();
  std::string().swap(plain_);
}

void ChunkWriter::AppendPage(PageHeader header, std::string_view plain, std::string& bytes) {
  std::string stored(ZSTD_compressBound(plain.size()), '\0');
  const std::size_t size =
      ZSTD_compress(stored.data(), stored.size(), plain.data(), plain.size(), kZstdLevel);
  Require(ZSTD_isError(size) == 0, "a page can be compressed");
  header.plain_bytes = plain.size();
  header.stored_bytes = size;
  header.checksum = crc32_z(0, reinterpret_cast<const Bytef*>(stored.data()), size);
  const std::size_t start = bytes.size();
  AppendPageHeader(header, bytes);
  chunk_.plain_bytes += bytes.size() - start + plain.size();
  bytes.append(stored, 0, size);
}

Statistics ChunkWriter::Bounds() const {
  Statistics statistics = chunk_.statistics;
  if (has_bounds_ && !least_.is_null()) {
    VisitPhysical(least_.type(), [&]<typename T>() {
      T least = least_.As<T>();
      T greatest = greatest_.As<T>();
      // Either zero may be among the values.
      if constexpr (std::is_same_v<T, double>) {
        least = least == 0 ? -0.0 : least;
        greatest = greatest == 0 ? 0.0 : greatest;
      }
      AppendPlain(least, leaf_, statistics.least.emplace());
      AppendPlain(greatest, leaf_, statistics.greatest.emplace());
    });
  }
  return statistics;
}

ChunkLocation ChunkWriter::Finish(std::uint64_t offset, std::string& bytes) {
  EndPage();
  const std::size_t start = bytes.size();
  if (!dictionary_.empty()) {
    AppendPage({.kind = PageKind::kDictionary, .value_count = dictionary_.size()}, dictionary_page_,
               bytes);
  }
  chunk_.offset = offset;
  chunk_.dictionary_bytes = bytes.size() - start;
  chunk_.stored_bytes = chunk_.dictionary_bytes + pages_.size();
  chunk_.statistics = Bounds();
  bytes += pages_;
  return chunk_;
}

}  // namespace orrery::sources::parquet
