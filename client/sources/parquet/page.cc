#include "client/sources/parquet/page.h"

#include <zlib.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <string>

#include "client/sources/parquet/decompress.h"
#include "client/sources/parquet/integer_encodings.h"
#include "client/sources/parquet/value_encodings.h"

namespace orrery::sources::parquet {
namespace {

constexpr std::size_t kMaxPageValues = kMaxPageBytes / sizeof(std::string_view);
constexpr std::size_t kMaxHeaderBytes = std::size_t{16} << 20;

std::shared_ptr<char[]> Buffer(std::size_t bytes) {
  return std::make_shared_for_overwrite<char[]>(bytes + 1);
}

std::vector<std::uint32_t> DecodeLevels(std::string_view runs, std::size_t count) {
  std::vector<std::uint32_t> levels(count);
  ByteReader bytes(runs);
  DecodeRuns(bytes, 1, levels);
  Expect(std::reduce(levels.begin(), levels.end(), 0U, std::bit_or()) <= 1,
         "a flat column has a nested value");
  return levels;
}

/// Replaces each level by the next of `positions`, or for a NULL by no row.
void SpreadPositions(const std::vector<std::uint32_t>& positions,
                     std::vector<std::uint32_t>& levels) {
  auto next = positions.begin();
  for (std::uint32_t& level : levels) {
    level = level == 0 ? Column::kNoRow : *next++;
  }
}

}  // namespace

const Column& Page::Values() {
  const std::lock_guard lock(mutex_);
  if (!values_) {
    values_ = Decode();
  }
  return *values_;
}

Column Page::Decode() const {
  std::shared_ptr<char[]> memory = Buffer(header_.stored_bytes);
  ByteReader bytes(
      {memory.get(), chunk_.file.ReadAt(offset_, {memory.get(), header_.stored_bytes})});
  Expect(!header_.checksum ||
             *header_.checksum ==
                 crc32_z(0, reinterpret_cast<const Bytef*>(memory.get()), bytes.rest().size()),
         "a page's checksum does not match");
  const bool has_levels =
      header_.kind != PageKind::kDictionary && chunk_.leaf.repetition == Repetition::kOptional;
  std::vector<std::uint32_t> levels;
  bytes.Take(header_.repetition_bytes);
  if (const std::string_view runs = bytes.Take(header_.definition_bytes);
      has_levels && header_.kind == PageKind::kDataV2) {
    levels = DecodeLevels(runs, size());
  }
  if (header_.is_compressed && chunk_.location.codec != Codec::kNone) {
    const std::size_t level_bytes = header_.repetition_bytes + header_.definition_bytes;
    Expect(level_bytes <= header_.plain_bytes, "a page has the wrong size");
    const std::size_t plain_bytes = header_.plain_bytes - level_bytes;
    std::shared_ptr<char[]> plain = Buffer(plain_bytes);
    Decompress(chunk_.location.codec, bytes.rest(), {plain.get(), plain_bytes});
    memory = std::move(plain);
    bytes = ByteReader({memory.get(), plain_bytes});
  }
  if (has_levels && header_.kind == PageKind::kData) {
    if (header_.level_encoding != Encoding::kRunLength) {
      Fail(ErrorCode::kUnsupported, "the obsolete BIT_PACKED encoding is not supported");
    }
    levels = DecodeLevels(bytes.Take(bytes.Read<std::uint32_t>()), size());
  }
  Column values = DecodeRows(bytes.rest(), std::move(levels));
  if (values.type() == kTextType) {
    values.KeepAlive(memory);
  }
  return values;
}

Column Page::DecodeRows(std::string_view bytes, std::vector<std::uint32_t> levels) const {
  const std::size_t present = size() - std::ranges::count(levels, 0);
  const bool coded =
      header_.encoding == Encoding::kDictionary || header_.encoding == Encoding::kPlainDictionary;
  if (header_.kind == PageKind::kDictionary || (!coded && present == size())) {
    return DecodeValues(chunk_.leaf, coded ? Encoding::kPlain : header_.encoding, bytes, size());
  }
  Column distinct;
  std::vector<std::uint32_t> positions(present);
  if (coded && present > 0) {
    Expect(dictionary_ != nullptr, "the dictionary is missing");
    distinct = dictionary_->Values();
    ByteReader runs(bytes);
    DecodeRuns(runs, runs.Read<std::uint8_t>(), positions);
    Expect(std::ranges::max(positions) < distinct.size(), "a value is not in the dictionary");
  } else {
    distinct = DecodeValues(chunk_.leaf, header_.encoding, bytes, present);
    std::iota(positions.begin(), positions.end(), 0);
  }
  if (present == size()) {
    return distinct.Take(positions);
  }
  SpreadPositions(positions, levels);
  return distinct.Take(levels);
}

PageHeader PageWalker::ReadHeader() {
  // A header does not state its length, and its statistics can be long.
  for (std::size_t window = 256;; window *= 16) {
    std::string buffer(window, '\0');
    buffer.resize(chunk_.file.ReadAt(offset_, buffer));
    ByteReader bytes(buffer);
    try {
      const PageHeader header = ReadPageHeader(bytes);
      offset_ += buffer.size() - bytes.rest().size();
      return header;
    } catch (const Error&) {
      if (buffer.size() < window || window >= kMaxHeaderBytes) {
        throw;
      }
    }
  }
}

void PageWalker::NextPage() {
  Expect(offset_ < chunk_.file.size() &&
             offset_ - chunk_.location.offset < chunk_.location.stored_bytes,
         "it has fewer values than its row group has rows");
  const PageHeader header = ReadHeader();
  Expect(header.stored_bytes <= chunk_.file.size() - offset_,
         "a page runs past the end of the file");
  if (std::max(header.stored_bytes, header.plain_bytes) > kMaxPageBytes ||
      header.value_count > kMaxPageValues) {
    Fail(ErrorCode::kUnsupported, "a page is larger than the limit of 1 GiB or {} values",
         kMaxPageValues);
  }
  if (header.kind == PageKind::kDictionary) {
    dictionary_ = std::make_shared<Page>(chunk_, header, offset_, nullptr);
  } else if (header.kind == PageKind::kData || header.kind == PageKind::kDataV2) {
    rest_ = {std::make_shared<Page>(chunk_, header, offset_, dictionary_), 0, header.value_count};
  }
  offset_ += header.stored_bytes;
}

std::vector<PageSlice> PageWalker::Take(std::size_t count) {
  std::vector<PageSlice> slices;
  while (count > 0) {
    while (rest_.count == 0) {
      NextPage();
    }
    const std::size_t taken = std::min(count, rest_.count);
    slices.push_back({rest_.page, rest_.first, taken});
    rest_.first += taken;
    rest_.count -= taken;
    count -= taken;
  }
  return slices;
}

}  // namespace orrery::sources::parquet
