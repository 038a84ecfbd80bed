#include "storage/dimension/row_log.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "storage/encoding/block_encoder.h"
#include "storage/encoding/column_block.h"
#include "storage/files/parallel_log.h"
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

/// Leaves in `highest` the highest code of each column, and last that of the ordinals.
FrameWriter EncodeRowFrame(std::span<const std::uint32_t> numbers, const DimensionRows& rows,
                           std::span<Code> highest) {
  const TableLayout& layout = *rows.layout();
  FrameWriter frame;
  AddCodes(numbers, frame);
  std::vector<Code> codes(numbers.size());
  std::ranges::transform(numbers, codes.begin(),
                         [&](std::uint32_t row) { return rows.OrdinalOf(row); });
  highest.back() = std::ranges::max(codes);
  AddCodes(codes, frame);
  for (std::size_t column = 0; column < layout.column_count(); ++column) {
    frame.AddNumber(layout.definition.columns[column].id);
    if (layout.key_stores[column]) {
      rows.ReadCodes(column, numbers, codes);
      highest[column] = std::ranges::max(codes);
      AddCodes(codes, frame);
    } else {
      std::string block;
      EncodeValues(rows.Read(column, numbers), block);
      frame.AddBytes(block);
    }
  }
  return frame;
}

void AppendRows(std::span<const std::uint32_t> numbers, const DimensionRows& rows,
                CodesInUse& in_use, LogWriter& writer, const TaskContext& context) {
  const TableLayout& layout = *rows.layout();
  Mutex noting;
  const std::size_t frame_count = (numbers.size() + kMaxBlockRows - 1) / kMaxBlockRows;
  AppendFrames(writer, frame_count, context, [&](std::size_t number) {
    const auto rest = numbers.subspan(number * kMaxBlockRows);
    std::vector<Code> highest(layout.column_count() + 1);
    FrameWriter frame =
        EncodeRowFrame(rest.first(std::min(kMaxBlockRows, rest.size())), rows, highest);
    const MutexLock lock(noting);
    in_use.Note(layout.keys, highest.back());
    for (std::size_t column = 0; column < layout.column_count(); ++column) {
      in_use.Note(layout.key_stores[column], highest[column]);
    }
    return frame;
  });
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

std::vector<Code> CodesInBlock(std::string_view bytes, const FrameReader& frame,
                               const KeyStore& store, std::size_t row_count) {
  std::vector<Code> codes = CodesInBlock(bytes, frame);
  Code highest = 0;
  for (const Code code : codes) {
    highest = std::max(highest, code);
  }
  frame.Expect(codes.size() == row_count && highest < store.size());
  return codes;
}

/// A frame of rows, whose columns are not decoded yet.
struct LoggedRows {
  /// None in a frame of sightings.
  std::vector<std::uint32_t> numbers;
  std::vector<Code> ordinals;
  /// Those with ordinal 0.
  std::vector<std::uint32_t> removed;
  /// None for a column that is younger than the frame.
  std::vector<std::optional<std::string_view>> blocks;
};

LoggedRows TakeRows(FrameReader& frame, const TableLayout& layout) {
  const std::string_view first = frame.TakeBytes();
  if (first.empty()) {
    frame.Expect(layout.definition.time_key.has_value());
    return {};
  }
  LoggedRows logged{CodesInBlock(first, frame)};
  logged.ordinals = CodesInBlock(frame.TakeBytes(), frame, *layout.keys, logged.numbers.size());
  // Without versions, a row lies at its ordinal.
  const bool lie_anywhere = layout.definition.time_key.has_value();
  bool are_in_place = true;
  for (std::size_t index = 0; index < logged.numbers.size(); ++index) {
    const std::uint32_t row = logged.numbers[index];
    const Code ordinal = logged.ordinals[index];
    are_in_place &= row != 0 && (ordinal == row || ordinal == 0 || lie_anywhere);
    if (ordinal == 0) {
      logged.removed.push_back(row);
    }
  }
  frame.Expect(are_in_place);
  logged.blocks.resize(layout.column_count());
  while (!frame.at_end()) {
    const auto column = layout.FindColumnById(frame.TakeNumber());
    const std::string_view block = frame.TakeBytes();
    if (column) {
      logged.blocks[*column] = block;
    }
  }
  return logged;
}

/// The part past the last column is the ordinals.
void ReplayPart(const LoggedRows& logged, const FrameReader& frame, std::size_t part,
                DimensionRows& rows) {
  const TableLayout& layout = *rows.layout();
  const std::size_t count = logged.numbers.size();
  if (part == layout.column_count()) {
    rows.WriteOrdinals(logged.numbers, logged.ordinals);
    return;
  }
  const std::optional<std::string_view> block = logged.blocks[part];
  if (!block) {
    rows.WriteColumn(part, logged.numbers, StoredAbsentValues(layout, part, count));
  } else if (const auto& store = layout.key_stores[part]) {
    rows.WriteCodes(part, logged.numbers, CodesInBlock(*block, frame, *store, count));
  } else {
    const Column values = ColumnBlock(*block).Decode(layout.type(part));
    frame.Expect(values.size() == count);
    rows.WriteColumn(part, logged.numbers, values);
  }
}

/// A later frame replaces the rows of an earlier one, so each worker takes one part of them all.
/// `before_writing` may be null.
void ReplayFrames(std::span<FrameReader> frames, DimensionRows& rows, const TaskContext& context,
                  const std::function<void(const LoggedRows&)>& before_writing = nullptr) {
  const TableLayout& layout = *rows.layout();
  std::vector<LoggedRows> logged(frames.size());
  context.ParallelFor(frames.size(), [&](std::size_t index, std::size_t) {
    logged[index] = TakeRows(frames[index], layout);
  });
  if (before_writing) {
    std::ranges::for_each(logged, before_writing);
  }
  context.ParallelFor(layout.column_count() + 1, [&](std::size_t part, std::size_t) {
    for (std::size_t index = 0; index < frames.size(); ++index) {
      if (!logged[index].numbers.empty()) {
        ReplayPart(logged[index], frames[index], part, rows);
      }
    }
  });
  for (std::size_t index = 0; index < frames.size(); ++index) {
    if (logged[index].numbers.empty()) {
      rows.sightings().Replay(frames[index], layout.keys->size());
    }
    for (const std::uint32_t row : logged[index].removed) {
      if (rows.OrdinalOf(row) == 0) {
        rows.ClearRow(row);
      }
    }
  }
}

/// Whether the columns that both have hold the same kind of cells.
bool HoldAlike(const TableLayout& earlier, const TableLayout& layout) {
  for (std::size_t column = 0; column < layout.column_count(); ++column) {
    const auto old = earlier.FindColumnById(layout.definition.columns[column].id);
    if (old && (earlier.key_stores[*old] != layout.key_stores[column] ||
                earlier.type(*old).physical() != layout.type(column).physical())) {
      return false;
    }
  }
  return earlier.keys == layout.keys &&
         earlier.definition.time_key.has_value() == layout.definition.time_key.has_value();
}

}  // namespace

void RowLog::Record(const DimensionRows& rows, const DimensionRows* logged, CodesInUse& codes,
                    const WriteContext& context) {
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
  LogWriter writer(log, FileKind::kRows, context.folder);
  AppendRows(changed, rows, codes, writer, context.task);
  if (sighted) {
    AppendSightings(sightings, *sighted, writer);
  }
  log = writer.Finish();
  row_count += added();
}

std::shared_ptr<DimensionRows> RowLog::Replay(const LayoutPtr& layout,
                                              const TaskContext& context) const {
  auto rows = std::make_shared<DimensionRows>(layout);
  ReadLogInWaves(log, [&](std::span<FrameReader> frames) { ReplayFrames(frames, *rows, context); });
  if (rows->is_versioned()) {
    rows->LinkAll();
  }
  return rows;
}

std::shared_ptr<const DimensionRows> RowLog::ReplaySince(
    const RowLog& earlier, const std::shared_ptr<const DimensionRows>& rows,
    const LayoutPtr& layout, const TaskContext& context) const {
  if (earlier == *this && rows->layout() == layout) {
    return rows;
  }
  const LogTail tail = LogTail::Between(earlier.log, log);
  if (tail.from == 0 || !HoldAlike(*rows->layout(), *layout)) {
    return Replay(layout, context);
  }
  auto changed = std::make_shared<DimensionRows>(layout, *rows);
  // A row may come back as a version of another key, so each leaves its ring until all are written.
  absl::flat_hash_set<std::uint32_t> unlinked;
  const auto unlink = [&](const LoggedRows& logged) {
    if (changed->is_versioned()) {
      for (const std::uint32_t row : logged.numbers) {
        if (unlinked.insert(row).second && changed->OrdinalOf(row) != 0) {
          changed->EraseVersion(row);
        }
      }
    }
  };
  ReadLogInWaves(tail, [&](std::span<FrameReader> frames) {
    ReplayFrames(frames, *changed, context, unlink);
  });
  changed->LinkRows({unlinked.begin(), unlinked.end()});
  return changed;
}

}  // namespace orrery
