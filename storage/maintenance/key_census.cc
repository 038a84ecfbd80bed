#include "storage/maintenance/key_census.h"

#include <algorithm>
#include <numeric>
#include <vector>
#include "storage/rows/stored_rows.h"

namespace orrery {
namespace {

/// Of the keys' values, with their text.
std::size_t MeasureKeys(const KeyStore& keys, std::span<const Code> codes) {
  Batch values{codes.size()};
  for (std::size_t part = 0; part < keys.types().size(); ++part) {
    values.columns.push_back(keys.Decode(codes, part));
  }
  return MeasureRows(values);
}

/// Whether the set has every code from `first` to `last`, if that is quicker to tell than to read a
/// block.
bool HasAllOfAFew(const OrdinalBitmap& set, Code first, Code last) {
  if (last - first >= kMaxBlockRows) {
    return false;
  }
  while (first <= last && set.Contains(first)) {
    ++first;
  }
  return first > last;
}

}  // namespace

void KeyCensus::Mark(std::span<const Code> codes) {
  for (const Code code : codes) {
    if (!used_.Contains(code)) {
      used_.Flip(code);
    }
  }
}

void KeyCensus::Count(const DimensionRows& rows) {
  const TableLayout& layout = *rows.layout();
  const std::vector<std::uint32_t> present = rows.PresentRows();
  std::vector<Code> codes(present.size());
  if (layout.keys.get() == &keys_) {
    std::ranges::transform(present, codes.begin(),
                           [&](std::uint32_t row) { return rows.OrdinalOf(row); });
    Mark(codes);
  }
  for (std::size_t column = 0; column < layout.column_count(); ++column) {
    if (layout.key_stores[column].get() == &keys_) {
      rows.ReadCodes(column, present, codes);
      Mark(codes);
    }
  }
}

void KeyCensus::Count(const StoredSegment& segment) {
  const TableLayout& layout = *segment.layout();
  for (std::size_t column = 0; column < layout.column_count(); ++column) {
    if (layout.key_stores[column].get() != &keys_) {
      continue;
    }
    Mutex marking;
    context_.task.ParallelFor(segment.block_count(), [&](std::size_t block, std::size_t) {
      const auto may_bring_more = [&](const BlockStatistics& statistics) {
        const MutexLock lock(marking);
        return statistics.max_code > 0 &&
               !HasAllOfAFew(used_, statistics.min_code, statistics.max_code);
      };
      if (may_bring_more(segment.statistics(block, column))) {
        std::vector<Code> codes(segment.row_count(block));
        segment.Read(block, column).DecodeCodes(codes);
        const MutexLock lock(marking);
        Mark(codes);
      }
    });
  }
}

void KeyCensus::Count(const StoredTable& table) {
  if (table.state().rows) {
    Count(table.dimension());
  }
  for (const SegmentPtr& segment : table.stored_segments()) {
    Count(*segment);
  }
}

void KeyCensus::ForEachUsed(const std::function<void(std::span<const Code>)>& visit) const {
  const std::size_t limit = used_.word_count() * kOrdinalsPerWord;
  std::vector<Code> codes;
  for (Code code = 1; code < limit; ++code) {
    if (used_.Contains(code)) {
      codes.push_back(code);
    }
    if (codes.size() == kMaxBlockRows || (code + 1 == limit && !codes.empty())) {
      context_.task.cancellation.Check();
      visit(codes);
      codes.clear();
    }
  }
}

double KeyCensus::MeasureWaste() const {
  double all_bytes = 0;
  double unused_bytes = 0;
  const Code size = keys_.size();
  for (Code first = 1; first < size; first += kMaxBlockRows) {
    context_.task.cancellation.Check();
    std::vector<Code> codes(std::min<std::size_t>(kMaxBlockRows, size - first));
    std::iota(codes.begin(), codes.end(), first);
    all_bytes += MeasureKeys(keys_, codes);
    std::erase_if(codes, [&](Code code) { return used_.Contains(code); });
    unused_bytes += MeasureKeys(keys_, codes);
  }
  return unused_bytes > 0 ? unused_bytes / all_bytes : 0;
}

}  // namespace orrery
