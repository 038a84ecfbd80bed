#include "client/sources/parquet/page.h"

#include <zlib.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <string>

#include "client/sources/parquet/decompress.h"
#include "client/sources/parquet/integer_encodings.h"
#include "client/sources/parquet/value_encodings.h"

namespace orrery::sources::parquet {
namespace {

constexpr std::size_t kMaxPageValues = kMaxPageBytes / sizeof(std::string_view);
/// A row that is too long is read and set aside, unless it passes even this.
constexpr std::size_t kMaxDecodedListBytes = 16 * kMaxRowBytes;
constexpr std::size_t kMaxHeaderBytes = std::size_t{16} << 20;

std::shared_ptr<char[]> Buffer(std::size_t bytes) {
  return std::make_shared_for_overwrite<char[]>(bytes + 1);
}

/// Empty if `greatest` is 0, as nothing is stored then.
std::vector<std::uint32_t> DecodeLevels(std::string_view runs, std::size_t count,
                                        std::uint8_t greatest) {
  std::vector<std::uint32_t> levels(greatest == 0 ? 0 : count);
  ByteReader bytes(runs);
  DecodeRuns(bytes, std::bit_width(greatest), levels);
  Expect(levels.empty() || std::ranges::max(levels) <= greatest,
         "a value is nested deeper than its column");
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

const LeafValues& Page::Values() {
  const std::lock_guard lock(mutex_);
  if (!values_) {
    values_ = Decode();
  }
  return *values_;
}

LeafValues Page::Decode() const {
  std::shared_ptr<char[]> memory = Buffer(header_.stored_bytes);
  ByteReader bytes(
      {memory.get(), chunk_.file.ReadAt(offset_, {memory.get(), header_.stored_bytes})});
  Expect(!header_.checksum ||
             *header_.checksum ==
                 crc32_z(0, reinterpret_cast<const Bytef*>(memory.get()), bytes.rest().size()),
         "a page's checksum does not match");
  const Levels greatest = header_.kind == PageKind::kDictionary ? Levels() : chunk_.leaf.levels;
  const std::shared_ptr<char[]> stored = memory;
  std::string_view repetition_runs = bytes.Take(header_.repetition_bytes);
  std::string_view definition_runs = bytes.Take(header_.definition_bytes);
  if (header_.is_compressed && chunk_.location.codec != Codec::kNone) {
    const std::size_t level_bytes = header_.repetition_bytes + header_.definition_bytes;
    Expect(level_bytes <= header_.plain_bytes, "a page has the wrong size");
    const std::size_t plain_bytes = header_.plain_bytes - level_bytes;
    std::shared_ptr<char[]> plain = Buffer(plain_bytes);
    Decompress(chunk_.location.codec, bytes.rest(), {plain.get(), plain_bytes});
    memory = std::move(plain);
    bytes = ByteReader({memory.get(), plain_bytes});
  }
  if (greatest.definition > 0 && header_.kind == PageKind::kData) {
    if (header_.level_encoding != Encoding::kRunLength) {
      Fail(ErrorCode::kUnsupported, "the obsolete BIT_PACKED encoding is not supported");
    }
    repetition_runs = greatest.repetition > 0 ? bytes.Take(bytes.Read<std::uint32_t>()) : "";
    definition_runs = bytes.Take(bytes.Read<std::uint32_t>());
  }
  std::vector<std::uint32_t> definitions =
      DecodeLevels(definition_runs, size(), greatest.definition);
  LeafValues decoded;
  if (chunk_.is_nested) {
    decoded.levels.resize(size());
    const auto repetitions = DecodeLevels(repetition_runs, size(), greatest.repetition);
    for (std::size_t i = 0; i < definitions.size(); ++i) {
      decoded.levels[i] = {static_cast<std::uint8_t>(definitions[i]),
                           static_cast<std::uint8_t>(repetitions.empty() ? 0 : repetitions[i])};
      definitions[i] = definitions[i] == greatest.definition ? 1 : 0;
    }
  }
  decoded.values = DecodeRows(bytes.rest(), std::move(definitions));
  if (decoded.values.type() == kTextType) {
    decoded.values.KeepAlive(memory);
  }
  return decoded;
}

Column Page::DecodeRows(std::string_view bytes, std::vector<std::uint32_t> levels) const {
  const std::size_t present = size() - std::ranges::count(levels, 0);
  const bool coded =
      header_.encoding == Encoding::kDictionary || header_.encoding == Encoding::kPlainDictionary;
  if (header_.kind == PageKind::kDictionary || (!coded && present == size())) {
    return DecodeValues(*chunk_.leaf.node, coded ? Encoding::kPlain : header_.encoding, bytes,
                        size());
  }
  Column distinct;
  std::vector<std::uint32_t> positions(present);
  if (coded && present > 0) {
    Expect(dictionary_ != nullptr, "the dictionary is missing");
    distinct = dictionary_->Values().values;
    ByteReader runs(bytes);
    DecodeRuns(runs, runs.Read<std::uint8_t>(), positions);
    Expect(std::ranges::max(positions) < distinct.size(), "a value is not in the dictionary");
  } else {
    distinct = DecodeValues(*chunk_.leaf.node, header_.encoding, bytes, present);
    std::iota(positions.begin(), positions.end(), 0);
  }
  if (present == size()) {
    return distinct.Take(positions);
  }
  SpreadPositions(positions, levels);
  return distinct.Take(levels);
}

LeafValues Gather(const std::vector<PageSlice>& slices) {
  LeafValues all;
  for (const PageSlice& slice : slices) {
    const LeafValues& page = slice.page->Values();
    if (&slice == slices.data()) {
      all.values = page.values.Slice(slice.first, slice.count);
    } else {
      all.values.AppendColumn(page.values.Slice(slice.first, slice.count));
    }
    if (!page.levels.empty()) {
      const auto levels = std::span(page.levels).subspan(slice.first, slice.count);
      all.levels.insert(all.levels.end(), levels.begin(), levels.end());
    }
  }
  return all;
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

bool PageWalker::AddPage() {
  const ChunkLocation& location = chunk_.location;
  if (offset_ >= chunk_.file.size() || offset_ - location.offset >= location.stored_bytes ||
      (chunk_.leaf.levels.repetition > 0 && values_seen_ >= location.value_count)) {
    return false;
  }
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
  } else if ((header.kind == PageKind::kData || header.kind == PageKind::kDataV2) &&
             header.value_count > 0) {
    ahead_.push_back(
        {std::make_shared<Page>(chunk_, header, offset_, dictionary_), 0, header.value_count});
    values_seen_ += header.value_count;
  }
  offset_ += header.stored_bytes;
  return true;
}

PageWalker::Stretch PageWalker::Measure(std::size_t max_rows, std::size_t max_bytes) {
  Stretch stretch;
  std::size_t bytes = 0;
  std::size_t row_start = 0;
  for (std::size_t next = 0;; ++next) {
    while (next == ahead_.size()) {
      if (!AddPage()) {
        return stretch;
      }
    }
    const PageSlice& slice = ahead_[next];
    const auto& [values, levels] = slice.page->Values();
    const bool has_texts = values.type().holds_views();
    for (std::size_t i = slice.first; i < slice.first + slice.count; ++i) {
      if (levels[i].repetition == 0) {
        if (stretch.row_count == max_rows || bytes > max_bytes) {
          return stretch;
        }
        ++stretch.row_count;
        row_start = bytes;
      }
      Expect(stretch.row_count > 0, "its first value continues a list");
      ++stretch.value_count;
      bytes += sizeof(std::int64_t) + chunk_.leaf.name_bytes +
               (has_texts ? values.values<std::string_view>()[i].size() : 0);
      if (bytes - row_start > kMaxDecodedListBytes) {
        Fail(ErrorCode::kUnsupported, "a list or map is larger than the limit of {} MiB",
             kMaxRowBytes >> 20);
      }
    }
  }
}

std::size_t PageWalker::RowsWithin(std::size_t count, std::size_t bytes) {
  return chunk_.leaf.levels.repetition == 0
             ? count
             : std::max<std::size_t>(Measure(count, bytes).row_count, 1);
}

std::vector<PageSlice> PageWalker::Take(std::size_t count) {
  constexpr const char* kTooFew = "it has fewer values than its row group has rows";
  if (chunk_.leaf.levels.repetition > 0) {
    const Stretch stretch = Measure(count, std::numeric_limits<std::size_t>::max());
    Expect(stretch.row_count == count, kTooFew);
    count = stretch.value_count;
  }
  std::vector<PageSlice> slices;
  while (count > 0) {
    while (ahead_.empty()) {
      Expect(AddPage(), kTooFew);
    }
    PageSlice& rest = ahead_.front();
    const std::size_t taken = std::min(count, rest.count);
    slices.push_back({rest.page, rest.first, taken});
    rest.first += taken;
    rest.count -= taken;
    count -= taken;
    if (rest.count == 0) {
      ahead_.pop_front();
    }
  }
  return slices;
}

}  // namespace orrery::sources::parquet
