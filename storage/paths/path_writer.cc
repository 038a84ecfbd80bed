#include "storage/paths/path_writer.h"

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>

#include "proto/types/error.h"
#include "runtime/key_table.h"
#include "storage/encoding/block_bytes.h"
#include "storage/encoding/block_encoder.h"
#include "storage/paths/block_paths.h"
#include "storage/paths/path_name.h"
#include "storage/paths/stored_path.h"
#include "storage/rows/stored_rows.h"

namespace orrery {
namespace {

constexpr std::string_view kPathPurpose = "Storing the paths of JSON";
constexpr std::size_t kMaxPathsOfSegment = 4096;
/// Rare paths leave the rest to common ones that come later.
constexpr std::size_t kMaxPathsWithRareOnes = 1024;
/// Blocks are taken apart together, to keep the workers busy and each path's blocks in stretches.
constexpr std::size_t kLeastBlocksTogether = 8;

constexpr std::size_t kSmallDictionary = 4096;
/// Below this, too little is known to tell the ids of users from those of events.
constexpr std::size_t kTrialDictionary = 65'536;
constexpr std::size_t kMaxDictionary = std::size_t{1} << 20;

}  // namespace

class PathWriter::Path {
 public:
  struct Pending {
    std::uint32_t block;
    std::size_t row_count;
    FoundPath found;
  };

  Path(Type documents, MemoryBudget& memory) : documents_(documents), memory_(memory) {}

  /// Tells whether it is the first in the queue.
  bool Queue(Pending block) {
    pending_.push_back(std::move(block));
    return pending_.size() == 1;
  }

  void AddLeftOut(std::uint32_t block, std::vector<std::uint32_t> hashes) {
    blocks_.push_back({.block = block});
    if (!hashes.empty()) {
      std::ranges::sort(hashes);
      AppendPart(hashes.data(), hashes.size(), bytes_);
      blocks_.back().values = EndPart({.row_count = static_cast<std::uint32_t>(hashes.size())});
    }
  }

  void Write(SegmentOutput& output) {
    for (const Pending& block : std::exchange(pending_, {})) {
      Encode(block);
    }
    output.Write(std::exchange(bytes_, {}), std::span(entries_).subspan(written_entries_));
    written_entries_ = entries_.size();
  }

  void Finish(std::uint32_t column_id, std::string_view name, std::string& directory,
              std::vector<BlockEntry>& entries) const {
    const PathHeader header{column_id, static_cast<std::uint32_t>(name.size()),
                            static_cast<std::uint32_t>(blocks_.size()),
                            static_cast<std::uint32_t>(entries.size())};
    AppendPart(&header, 1, directory);
    AppendPart(name.data(), name.size(), directory);
    AppendPart(blocks_.data(), blocks_.size(), directory);
    entries.insert(entries.end(), entries_.begin(), entries_.end());
  }

 private:
  /// Makes an entry of the bytes since the last one, and returns its number.
  std::uint32_t EndPart(const BlockStatistics& statistics) {
    const std::size_t start =
        entries_.size() > written_entries_ ? entries_.back().offset + entries_.back().bytes : 0;
    entries_.push_back({statistics, start, bytes_.size() - start});
    return entries_.size();
  }

  void Encode(const Pending& pending) {
    const FoundPath& found = pending.found;
    PathSummary summary = PathSummary::Of(found, pending.row_count);
    PathBlock block{.block = pending.block};
    if (summary.numbers) {
      EncodeValues(summary.numbers->units, bytes_, Effort::kSparse);
      block.numbers = EndPart(BlockStatistics::Of(summary.numbers->units));
      block.style = summary.numbers->style;
    }
    if (const std::optional<RowList> ids = Intern(found, block)) {
      std::vector<Code> codes(pending.row_count);
      for (std::size_t index = 0; index < found.rows.size(); ++index) {
        codes[found.rows[index]] = (*ids)[found.places[index]] + 1;
      }
      EncodeCodes(codes, bytes_, Effort::kSparse);
      summary.statistics.min_code = std::ranges::min(*ids) + 1;
      summary.statistics.max_code = std::ranges::max(*ids) + 1;
      block.values = EndPart(summary.statistics);
    } else if (!summary.NumbersSuffice(documents_)) {
      EncodeValues(found.Spread(found.values, pending.row_count), bytes_, Effort::kSparse);
      block.values = EndPart(summary.statistics);
    }
    blocks_.push_back(block);
  }

  /// The id of each value. None from the first block on that the dictionary has no room for.
  std::optional<RowList> Intern(const FoundPath& found, PathBlock& block) {
    std::optional<RowList> ids;
    try {
      ids = is_closed_ ? std::nullopt : AddNewValues(found, block);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kResourceExhausted) {
        throw;
      }
    }
    if (!ids) {
      is_closed_ = true;
      dictionary_.reset();
    }
    return ids;
  }

  std::optional<RowList> AddNewValues(const FoundPath& found, PathBlock& block) {
    if (!dictionary_) {
      dictionary_.emplace(std::vector{kByteaType}, memory_, kPathPurpose);
    }
    RowList ids = dictionary_->Find(dictionary_->Pack({found.values.size(), {found.values}}));
    std::vector<std::uint32_t> unknown;
    for (std::uint32_t place = 0; place < ids.size(); ++place) {
      if (ids[place] == KeyTable::kAbsent) {
        unknown.push_back(place);
      }
    }
    if (unknown.empty()) {
      return ids;
    }
    if (!MayGrow(unknown.size(), found.rows.size(), block.style)) {
      return std::nullopt;
    }
    // In order, so that segments with the same few values tend to give them the same codes.
    const auto values = found.values.values<std::string_view>();
    std::ranges::sort(unknown, {}, [&](std::uint32_t place) { return values[place]; });
    const Column added = found.values.Take(unknown);
    const RowList new_ids = dictionary_->Insert(dictionary_->Pack({added.size(), {added}}));
    for (std::size_t index = 0; index < unknown.size(); ++index) {
      ids[unknown[index]] = new_ids[index];
    }
    EncodeValues(added, bytes_);
    block.new_values = EndPart({});
    return ids;
  }

  [[nodiscard]] bool MayGrow(std::size_t new_values, std::size_t rows, NumberStyle style) const {
    const std::size_t size = dictionary_->size() + new_values;
    if (size <= kSmallDictionary) {
      return true;
    }
    // Decimals are summed and not grouped by. Half of the memory is kept for small dictionaries.
    if (style.scale > 0 || memory_.used_bytes() > memory_.limit_bytes() / 2) {
      return false;
    }
    // If a share `p` of the rows repeat one of `n` values, there are about `n / p` in all.
    return size <= kTrialDictionary || size * rows <= kMaxDictionary * (rows - new_values);
  }

  const Type documents_;
  MemoryBudget& memory_;
  std::optional<KeyTable> dictionary_;
  bool is_closed_ = false;
  std::vector<Pending> pending_;
  std::vector<PathBlock> blocks_;
  std::vector<BlockEntry> entries_;
  std::size_t written_entries_ = 0;
  /// Of the entries that are not written yet.
  std::string bytes_;
};

PathWriter::PathWriter(const ColumnDefinition& column, SegmentOutput& output,
                       const WriteContext& context)
    : column_id_(column.id),
      type_(column.type),
      output_(output),
      task_(context.task),
      dictionary_memory_(context.task.memory,
                         {.cap = [bytes = context.WorkingBytes() / 2] { return bytes; }}) {
  paths_[""] = std::make_unique<Path>(type_, dictionary_memory_);
}

PathWriter::~PathWriter() = default;

void PathWriter::Append(std::span<const Column> blocks) {
  MemoryReservation reservation(task_.memory, kPathPurpose);
  const std::size_t most = std::max(kLeastBlocksTogether, task_.worker_count());
  while (!blocks.empty()) {
    // The parts of a block take about the room of its documents. One block is a worker's scratch.
    std::size_t count = 1;
    for (reservation.Resize(0); count < std::min(most, blocks.size()); ++count) {
      const std::size_t bytes = MeasureRows({blocks[count].size(), {blocks[count]}});
      if (!reservation.TryResize(reservation.bytes() + bytes)) {
        break;
      }
    }
    AppendTogether(blocks.first(count));
    blocks = blocks.subspan(count);
  }
}

void PathWriter::AppendTogether(std::span<const Column> blocks) {
  std::vector<std::optional<BlockPaths>> found(blocks.size());
  task_.ParallelFor(blocks.size(), [&](std::size_t block, std::size_t) {
    found[block] = FindPaths(blocks[block]);
  });
  std::vector<Path*> busy = {paths_[""].get()};
  for (std::size_t block = 0; block < blocks.size(); ++block, ++block_count_) {
    if (std::optional<BlockPaths>& paths = found[block]) {
      Distribute(*paths, blocks[block].size(), busy);
    }
  }
  task_.ParallelFor(busy.size(),
                    [&](std::size_t path, std::size_t) { busy[path]->Write(output_); });
}

void PathWriter::Distribute(BlockPaths& found, std::size_t row_count, std::vector<Path*>& busy) {
  for (FoundPath& path : found.paths) {
    auto place = paths_.find(path.name);
    if (place == paths_.end()) {
      if (paths_.size() > (path.is_rare() ? kMaxPathsWithRareOnes : kMaxPathsOfSegment)) {
        found.left_out.push_back(HashOfPath(path.name));
        continue;
      }
      place = paths_.emplace(path.name, std::make_unique<Path>(type_, dictionary_memory_)).first;
    }
    if (place->second->Queue({block_count_, row_count, std::move(path)})) {
      busy.push_back(place->second.get());
    }
  }
  paths_[""]->AddLeftOut(block_count_, std::move(found.left_out));
}

void PathWriter::Finish(std::string& directory, std::vector<BlockEntry>& entries) const {
  for (const auto& [name, path] : paths_) {
    path->Finish(column_id_, name, directory, entries);
  }
}

}  // namespace orrery
