// Each block has a scale of its own for the numbers at a path. A query gives them all the largest.

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "proto/types/decimal.h"
#include "storage/encoding/block_encoder.h"
#include "storage/paths/path_column.h"

namespace orrery {
namespace {

class NumberPath final : public PathColumn {
 public:
  NumberPath(LocatedPath path, MemoryBudget& memory)
      : path_(std::move(path)), reservation_(memory, kPathReadingPurpose) {}

  /// False if some block has other values.
  bool Survey(const Cancellation& cancellation) {
    for (std::size_t segment = 0; segment < path_.segments.size(); ++segment) {
      statistics_.emplace_back();
      scales_.emplace_back();
      for (std::size_t block = 0; block < path_.segments[segment].blocks.size(); ++block) {
        if (!AddBlock(segment, block, cancellation)) {
          return false;
        }
      }
    }
    return true;
  }

  /// False if the numbers do not fit one scale.
  bool ChooseType(Type wanted) {
    int scale = 0;
    for (const auto& scales : scales_) {
      scale = std::max<int>(scale, scales.empty() ? 0 : std::ranges::max(scales));
    }
    if (wanted.is_exact_number() && wanted.physical() == Physical::kInt64 &&
        wanted.scale >= scale && Holds(wanted)) {
      Rescale(wanted);
      return true;
    }
    // Fewer digits convert to a double more quickly.
    for (const int digits : {15, kMaxInt64Digits}) {
      if (const Type type = Type::Numeric(digits, scale); digits >= scale && Holds(type)) {
        Rescale(type);
        return true;
      }
    }
    return false;
  }

  [[nodiscard]] ColumnBlock Read(std::size_t segment, std::size_t block) const override {
    if (const BlockStatistics& bounds = statistics(segment, block); bounds.all_null()) {
      return ColumnBlock::OfNullIntegers(bounds.row_count);
    }
    const LocatedPath::InSegment& own = path_.segments[segment];
    const PathBlock* stored = own.blocks[block].stored;
    return (stored != nullptr ? own.path->Read(stored->numbers)
                              : ColumnBlock(extracted_.at({segment, block})))
        .Multiplied(Factor(type_, segment, block));
  }

 private:
  bool AddBlock(std::size_t segment, std::size_t block, const Cancellation& cancellation) {
    const LocatedPath::InSegment& own = path_.segments[segment];
    const auto [place, stored] = own.blocks[block];
    const auto row_count = static_cast<std::uint32_t>(own.segment->row_count(block));
    const auto add = [&](const BlockStatistics& statistics, NumberStyle style) {
      statistics_.back().push_back(statistics);
      scales_.back().push_back(style.scale);
      return true;
    };
    if (stored != nullptr && stored->numbers != 0) {
      return add(own.path->statistics(stored->numbers), stored->style);
    }
    if (place == LocatedPath::Place::kNowhere ||
        (stored != nullptr && own.path->statistics(stored->values).all_null())) {
      return add({.row_count = row_count, .null_count = row_count}, {});
    }
    cancellation.Check();
    const std::optional<PathNumbers> numbers =
        stored == nullptr && path_.is_nearly_whole
            ? NumbersOfTexts(path_.Extract(segment, block, kTextType))
            : std::nullopt;
    if (!numbers) {
      return false;
    }
    std::string& bytes = extracted_[{segment, block}];
    EncodeValues(numbers->units, bytes);
    reservation_.Grow(bytes.size());
    return add(BlockStatistics::Of(numbers->units), numbers->style);
  }

  [[nodiscard]] std::int64_t Factor(Type type, std::size_t segment, std::size_t block) const {
    return static_cast<std::int64_t>(kPowersOfTen[type.scale - scales_[segment][block]]);
  }

  [[nodiscard]] bool Holds(Type type) const {
    const ExactRange range = RangeOf(type);
    for (std::size_t segment = 0; segment < statistics_.size(); ++segment) {
      for (std::size_t block = 0; block < statistics_[segment].size(); ++block) {
        const BlockStatistics& bounds = statistics(segment, block);
        const Int128 factor = Factor(type, segment, block);
        if (!range.Contains(bounds.min_integer() * factor) ||
            !range.Contains(bounds.max_integer() * factor)) {
          return false;
        }
      }
    }
    return true;
  }

  void Rescale(Type type) {
    type_ = type;
    for (std::size_t segment = 0; segment < statistics_.size(); ++segment) {
      for (std::size_t block = 0; block < statistics_[segment].size(); ++block) {
        BlockStatistics& bounds = statistics_[segment][block];
        const std::int64_t factor = Factor(type, segment, block);
        bounds.SetIntegerBounds(bounds.min_integer() * factor, bounds.max_integer() * factor);
      }
    }
  }

  const LocatedPath path_;
  /// By segment and block.
  std::vector<std::vector<std::uint8_t>> scales_;
  std::map<std::pair<std::size_t, std::size_t>, std::string> extracted_;
  MemoryReservation reservation_;
};

}  // namespace

PathColumnPtr MakeNumberPath(LocatedPath path, Type wanted, const TaskContext& context) {
  auto column = std::make_unique<NumberPath>(std::move(path), context.memory);
  return column->Survey(context.cancellation) && column->ChooseType(wanted) ? std::move(column)
                                                                            : nullptr;
}

bool HoldsOnlyNumbers(const LocatedPath& path) {
  return std::ranges::all_of(path.segments, [](const LocatedPath::InSegment& segment) {
    return std::ranges::all_of(segment.blocks, [](const LocatedPath::Block& block) {
      return block.stored != nullptr
                 ? block.stored->numbers != 0 && block.stored->style.has_other_kinds == 0
                 : block.place == LocatedPath::Place::kNowhere;
    });
  });
}

}  // namespace orrery
