// Each segment numbers the values of a path in its own way. A query joins those dictionaries into
// one, and its blocks translate their codes as they are read.

#include <algorithm>
#include <map>
#include <numeric>
#include <string>
#include <utility>

#include "runtime/key_table.h"
#include "storage/encoding/block_encoder.h"
#include "storage/paths/path_column.h"

namespace orrery {
namespace {

/// A block with more codes than this takes its bounds from its segment.
constexpr std::size_t kMaxCodesToBound = 64;

class JoinedDictionary final : public KeySpace {
 public:
  JoinedDictionary(Type type, MemoryBudget& memory)
      : values_(type),
        index_({type}, memory, kPathReadingPurpose),
        reservation_(memory, kPathReadingPurpose) {}

  /// Appends the code of each value.
  void Add(const Column& values, std::vector<Code>& codes) {
    std::vector<std::uint32_t> present;
    for (std::uint32_t row = 0; row < values.size(); ++row) {
      if (!values.IsNull(row)) {
        present.push_back(row);
      }
    }
    const RowList ids = index_.Insert(index_.Pack({present.size(), {values.Take(present)}}));
    const std::size_t first = codes.size();
    codes.resize(first + values.size());
    std::vector<std::uint32_t> added;
    for (std::size_t index = 0; index < ids.size(); ++index) {
      codes[first + present[index]] = ids[index] + 1;
      if (ids[index] == values_.size() + added.size()) {
        added.push_back(present[index]);
      }
    }
    values_.AppendRows(values, added);
    code_bytes_ += values.size() * sizeof(Code);
    reservation_.Resize(values_.ByteSize() + code_bytes_);
  }

  [[nodiscard]] Code size() const override { return values_.size() + 1; }

  [[nodiscard]] Column Decode(std::span<const Code> codes, std::size_t) const override {
    // Less one, code 0 is the row that yields NULL.
    std::vector<std::uint32_t> rows(codes.size());
    std::ranges::transform(codes, rows.begin(), [](Code code) { return code - 1; });
    return values_.Take(rows);
  }

  void Find(std::span<const Column> keys, std::span<Code> codes) const override {
    std::ranges::transform(index_.Find(index_.Pack({codes.size(), {keys[0]}})), codes.begin(),
                           [](std::uint32_t id) { return id + 1; });
  }

 private:
  /// Apart from the index, since results may keep them alive past the query's budget.
  Column values_;
  KeyTable index_;
  std::size_t code_bytes_ = 0;
  MemoryReservation reservation_;
};

/// They rule out no value, and show neither that no row is NULL nor that all are.
BlockStatistics LooseStatistics(std::uint32_t row_count) {
  BlockStatistics statistics{.row_count = row_count + 1, .null_count = 1};
  // One byte, with which neither text nor jsonb begins.
  statistics.max.front() = '\xFF';
  statistics.max.back() = 1;
  return statistics;
}

class CodedPath final : public PathColumn {
 public:
  CodedPath(LocatedPath path, Type type, const TaskContext& context)
      : path_(std::move(path)),
        dictionary_(type, context.memory),
        codes_(path_.segments.size()),
        extracted_memory_(context.memory, kPathReadingPurpose) {
    type_ = type;
    statistics_.resize(codes_.size());
    // The first to join keeps its codes, so that should be the largest.
    std::vector<std::size_t> order(codes_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::greater(),
                      [&](std::size_t segment) { return path_.segments[segment].blocks.size(); });
    for (const std::size_t segment : order) {
      JoinDictionary(segment, context.cancellation);
    }
    for (std::size_t segment = 0; segment < codes_.size(); ++segment) {
      statistics_[segment].reserve(path_.segments[segment].blocks.size());
      for (std::size_t block = 0; block < path_.segments[segment].blocks.size(); ++block) {
        statistics_[segment].push_back(Prepare(segment, block, context.cancellation));
      }
    }
  }

  [[nodiscard]] const KeySpace* key_space() const override { return &dictionary_; }

  [[nodiscard]] ColumnBlock Read(std::size_t segment, std::size_t block) const override {
    const BlockStatistics& bounds = statistics(segment, block);
    if (bounds.all_null()) {
      return ColumnBlock::OfNullCodes(bounds.row_count);
    }
    if (bounds.max_code == 0) {
      auto bytes = std::make_shared<std::string>();
      EncodeValues(ReadValues(segment, block), *bytes, Effort::kQuick);
      return ColumnBlock(std::shared_ptr<const std::string>(std::move(bytes)));
    }
    const LocatedPath::InSegment& own = path_.segments[segment];
    const PathBlock* stored = own.blocks[block].stored;
    return stored != nullptr
               ? own.path->Read(stored->values).Translated(codes_[segment].translation)
               : ColumnBlock(codes_[segment].extracted.at(block));
  }

  [[nodiscard]] Column ReadValues(std::size_t segment, std::size_t block) const override {
    const LocatedPath::InSegment& own = path_.segments[segment];
    if (statistics(segment, block).all_null()) {
      return Column::Repeat(Value::Null(type_), own.segment->row_count(block));
    }
    const PathBlock* stored = own.blocks[block].stored;
    if (stored == nullptr) {
      return Extract(segment, block);
    }
    if (stored->values != 0) {
      return AsOwnType(own.path->Read(stored->values).Decode(kByteaType));
    }
    const PathNumbers numbers = own.path->ReadNumbers(*stored);
    return is_text() ? TextsOfNumbers(numbers) : JsonbOfNumbers(numbers);
  }

 private:
  struct SegmentCodes {
    /// By stored code. Empty if each stays as it is.
    std::vector<Code> translation;
    /// Over the whole translation.
    BlockStatistics bounds;
    std::map<std::size_t, std::string> extracted;
  };

  [[nodiscard]] bool is_text() const { return type_ == kTextType; }
  [[nodiscard]] Column AsOwnType(const Column& jsonb) const {
    return is_text() ? TextsOfJsonb(jsonb) : jsonb;
  }
  [[nodiscard]] Column Extract(std::size_t segment, std::size_t block) const {
    return path_.Extract(segment, block, is_text() ? kTextType : kJsonbType).WithType(type_);
  }

  void JoinDictionary(std::size_t segment, const Cancellation& cancellation) {
    const std::optional<StoredPath>& stored = path_.segments[segment].path;
    if (!stored) {
      return;
    }
    std::vector<Code> translation = {0};
    for (const PathBlock& block : stored->blocks()) {
      if (block.new_values != 0) {
        cancellation.Check();
        dictionary_.Add(AsOwnType(stored->Read(block.new_values).Decode(kByteaType)), translation);
      }
    }
    Code unchanged = 0;
    if (!std::ranges::all_of(translation, [&](Code code) { return code == unchanged++; })) {
      const BlockStatistics bounds = BlockStatistics::OfCodes(translation);
      codes_[segment] = {std::move(translation), bounds};
    }
  }

  BlockStatistics Prepare(std::size_t segment, std::size_t block,
                          const Cancellation& cancellation) {
    const LocatedPath::InSegment& own = path_.segments[segment];
    const auto row_count = static_cast<std::uint32_t>(own.segment->row_count(block));
    const auto [place, stored] = own.blocks[block];
    if (place == LocatedPath::Place::kNowhere) {
      return {.row_count = row_count, .null_count = row_count};
    }
    if (stored != nullptr && stored->values != 0) {
      return Translate(own.path->statistics(stored->values), codes_[segment]);
    }
    BlockStatistics statistics = LooseStatistics(row_count);
    if (stored != nullptr) {
      statistics.row_count = row_count;
      statistics.null_count = own.path->statistics(stored->numbers).null_count;
    } else if (path_.is_nearly_whole) {
      cancellation.Check();
      std::vector<Code> codes;
      dictionary_.Add(Extract(segment, block), codes);
      EncodeCodes(codes, codes_[segment].extracted[block]);
      extracted_memory_.Grow(codes_[segment].extracted[block].size());
      const BlockStatistics::Bound highest = statistics.max;
      statistics = BlockStatistics::OfCodes(codes);
      statistics.max = highest;
    }
    return statistics;
  }

  /// What is stored is of the text, in which JSON's null is NULL.
  [[nodiscard]] BlockStatistics Translate(const BlockStatistics& stored,
                                          const SegmentCodes& codes) const {
    BlockStatistics statistics = is_text() ? stored : LooseStatistics(stored.row_count);
    statistics.null_count = stored.null_count == 0 ? 0 : statistics.null_count;
    BlockStatistics bounds = stored;
    if (stored.max_code != 0 && !codes.translation.empty()) {
      const std::size_t count = stored.max_code - stored.min_code + 1;
      bounds = count > kMaxCodesToBound
                   ? codes.bounds
                   : BlockStatistics::OfCodes(
                         std::span(codes.translation).subspan(stored.min_code, count));
    }
    statistics.min_code = statistics.all_null() ? 0 : bounds.min_code;
    statistics.max_code = statistics.all_null() ? 0 : bounds.max_code;
    return statistics;
  }

  const LocatedPath path_;
  JoinedDictionary dictionary_;
  std::vector<SegmentCodes> codes_;
  MemoryReservation extracted_memory_;
};

}  // namespace

PathColumnPtr MakeCodedPath(LocatedPath path, Type type, const TaskContext& context) {
  return std::make_unique<CodedPath>(std::move(path), type, context);
}

}  // namespace orrery
