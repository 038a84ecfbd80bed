#include "storage/dimension/row_log.h"

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "storage/encoding/block_encoder.h"
#include "storage/encoding/column_block.h"
#include "storage/files/frames.h"
#include "storage/rows/stored_rows.h"

namespace orrery {
namespace {

/// Replaying this many stale rows takes no time worth saving.
constexpr std::uint64_t kHarmlessStaleRows = 1024;

void AddCodes(std::span<const Code> codes, FrameWriter& frame) {
  std::string block;
  EncodeCodes(codes, block);
  frame.AddBytes(block);
}

void AddStoredColumn(const Column& stored, const std::shared_ptr<KeyStore>& store,
                     CodesInUse& in_use, FrameWriter& frame) {
  if (store != nullptr) {
    const std::vector<Code> codes = CodesOf(stored);
    in_use.Note(store, std::ranges::max(codes));
    AddCodes(codes, frame);
  } else {
    std::string block;
    EncodeValues(stored, block);
    frame.AddBytes(block);
  }
}

void AppendSightings(const Sightings& sightings, std::span<const std::size_t> positions,
                     LogWriter& writer) {
  do {
    FrameWriter frame;
    frame.AddBytes("");
    positions = positions.subspan(sightings.Write(positions, frame));
    writer.Append(frame);
  } while (!positions.empty());
}

std::vector<Code> CodesInBlock(std::string_view bytes, const FrameReader& frame) {
  const ColumnBlock block(bytes);
  frame.Expect(block.is_coded());
  std::vector<Code> codes(block.row_count());
  block.DecodeCodes(codes);
  return codes;
}

Column TakeCodeColumn(FrameReader& frame, const KeyStore& store) {
  const std::vector<Code> codes = CodesInBlock(frame.TakeBytes(), frame);
  frame.Expect(std::ranges::max(codes) < store.size());
  return CodeColumn(codes);
}

void ReplayFrame(FrameReader& frame, DimensionRows& rows) {
  const TableLayout& layout = *rows.layout();
  const std::string_view first = frame.TakeBytes();
  if (first.empty()) {
    frame.Expect(rows.is_versioned());
    rows.sightings().Replay(frame, layout.keys->size());
    return;
  }
  const std::vector<std::uint32_t> numbers = CodesInBlock(first, frame);
  Batch stored{numbers.size(), std::vector<Column>(layout.column_count())};
  stored.columns.push_back(TakeCodeColumn(frame, *layout.keys));
  while (!frame.at_end()) {
    const auto column = layout.FindColumnById(frame.TakeNumber());
    if (!column) {
      frame.TakeBytes();
    } else if (const auto& store = layout.key_stores[*column]) {
      stored.columns[*column] = TakeCodeColumn(frame, *store);
    } else {
      stored.columns[*column] = ColumnBlock(frame.TakeBytes()).Decode(layout.type(*column));
    }
  }
  for (std::size_t column = 0; column < stored.columns.size(); ++column) {
    if (stored.columns[column].empty()) {
      stored.columns[column] = StoredAbsentValues(layout, column, numbers.size());
    }
    frame.Expect(stored.columns[column].size() == numbers.size());
  }
  for (std::size_t index = 0; index < numbers.size(); ++index) {
    // Without versions, a row lies at its ordinal.
    const std::int64_t ordinal = stored.columns.back().values<std::int64_t>()[index];
    frame.Expect(numbers[index] != 0 &&
                 (rows.is_versioned() || ordinal == 0 || ordinal == numbers[index]));
    rows.Write(numbers[index], stored, index);
  }
}

}  // namespace

void RowLog::Record(const DimensionRows& rows, const DimensionRows* logged, CodesInUse& codes,
                    DataFolder& folder) {
  const LayoutPtr& layout = rows.layout();
  const Sightings& sightings = rows.sightings();
  std::vector<std::uint32_t> changed;
  std::optional<std::vector<std::size_t>> sighted;
  const auto added = [&] { return changed.size() + (sighted ? sightings.Weight(*sighted) : 0); };
  if (logged != nullptr) {
    sighted = sightings.ChangedSince(logged->sightings());
    changed = logged->layout() == layout ? rows.RowsChangedSince(*logged)
                                         : rows.RowsChangedSince(DimensionRows(layout, *logged));
  }
  const std::uint64_t length = row_count + added();
  const std::uint64_t allowed = 2 * rows.row_count() + kHarmlessStaleRows;
  if (logged == nullptr || (length > allowed && length > allowed + 2 * sightings.Weight())) {
    *this = {};
    changed = rows.PresentRows();
    sighted = sightings.ChangedSince(Sightings(layout->keys->memory()));
  }
  if (changed.empty() && !sighted) {
    return;
  }
  LogWriter writer(log, FileKind::kRows, folder);
  for (std::size_t first = 0; first < changed.size(); first += kMaxBlockRows) {
    const auto numbers =
        std::span(changed).subspan(first, std::min(kMaxBlockRows, changed.size() - first));
    const Batch stored = rows.ReadRows(numbers);
    FrameWriter frame;
    AddCodes(numbers, frame);
    AddStoredColumn(stored.columns.back(), layout->keys, codes, frame);
    for (std::size_t column = 0; column < layout->column_count(); ++column) {
      frame.AddNumber(layout->definition.columns[column].id);
      AddStoredColumn(stored.columns[column], layout->key_stores[column], codes, frame);
    }
    writer.Append(frame);
  }
  if (sighted) {
    AppendSightings(sightings, *sighted, writer);
  }
  log = writer.Finish();
  row_count += added();
}

std::shared_ptr<DimensionRows> RowLog::Replay(const LayoutPtr& layout) const {
  auto rows = std::make_shared<DimensionRows>(layout);
  ReadLog(log, [&](FrameReader& frame) { ReplayFrame(frame, *rows); });
  if (rows->is_versioned()) {
    rows->LinkAll();
  }
  return rows;
}

}  // namespace orrery
