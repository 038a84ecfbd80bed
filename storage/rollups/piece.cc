#include "storage/rollups/piece.h"

#include <algorithm>
#include <utility>

namespace orrery::rollup_storage {
namespace {

/// The keys that have a version which takes effect between the two moments.
std::span<const Code> KeysRenewedBetween(const DimensionRows& rows, std::int64_t one,
                                         std::int64_t other) {
  if (one == other) {
    return {};
  }
  const VersionIndex& versions = rows.versions();
  const auto place = [&](std::int64_t moment) -> std::size_t {
    return std::ranges::upper_bound(versions.change_times, moment) - versions.change_times.begin();
  };
  const std::size_t first = place(std::min(one, other));
  return versions.change_ordinals.subspan(first, place(std::max(one, other)) - first);
}

/// Those that differ in what is read. A key may occur several times.
const std::vector<Code>& KeysChangedSince(const std::shared_ptr<const DimensionRows>& earlier,
                                          Sources& sources, std::size_t table) {
  const auto [known, is_new] = sources.changes.try_emplace({table, earlier});
  const Source& source = sources.tables[table];
  const DimensionRows& rows = source.table->dimension();
  if (!is_new || &rows == earlier.get()) {
    return known->second;
  }
  for (const std::uint32_t row : rows.RowsChangedSince(*earlier)) {
    const auto is_same = [&](std::size_t column) {
      return rows.HasSameCell(column, row, *earlier, row);
    };
    if (earlier->OrdinalOf(row) != rows.OrdinalOf(row)) {
      known->second.insert(known->second.end(), {earlier->OrdinalOf(row), rows.OrdinalOf(row)});
    } else if (!std::ranges::all_of(source.columns, is_same) ||
               (rows.is_versioned() && rows.TimeOf(row) != earlier->TimeOf(row))) {
      known->second.push_back(rows.OrdinalOf(row));
    }
  }
  return known->second;
}

std::uint64_t DigestOfSegments(const StoredTable& table) {
  std::uint64_t digest = kDigestSeed;
  for (const SegmentPtr& segment : table.stored_segments()) {
    digest = Digest(Digest(digest, DigestOfFile(*segment)),
                    DigestOfDeletions(*segment, {0, segment->block_count()}));
  }
  return digest;
}

}  // namespace

Piece::Piece(PieceInputs inputs, SegmentFilePtr rows)
    : inputs_(std::move(inputs)), rows_(std::move(rows)) {}

Piece::Piece(PieceInputs inputs, SegmentFilePtr rows, Sources& sources,
             const StoredSegment& segment, const TaskContext& context)
    : Piece(std::move(inputs), std::move(rows)) {
  seen_ = See(nullptr, sources, segment, context);
  inputs_.deletions_digest = seen_->deletions_digest;
  for (const SeenTable& table : seen_->tables) {
    inputs_.table_digests.push_back(table.digest);
  }
}

std::uint64_t Piece::disk_bytes() const {
  return record_.bytes + (rows_ ? rows_->summary().file.bytes : 0);
}

void Piece::Keep(FilePrefix record) {
  record_ = std::move(record);
  record_.file->MarkListed();
  if (rows_) {
    rows_->summary().file.file->MarkListed();
  }
}

void Piece::Discard() {
  record_.file->MarkUnlisted();
  if (rows_) {
    rows_->summary().file.file->MarkUnlisted();
  }
}

bool Piece::Seen::HasKeysOf(const Sources& sources) const {
  return std::ranges::equal(key_stores, sources.key_stores, [](const auto& seen, const auto& keys) {
    return !seen.owner_before(keys) && !keys.owner_before(seen);
  });
}

bool Piece::Seen::IsStateOf(const Sources& sources, const StoredSegment& segment) const {
  const auto is_same = [](const SeenTable& seen, const Source& source) {
    if (source.reading == Reading::kBlocks) {
      return true;
    }
    return seen.revision == source.table->revision() &&
           (source.reading != Reading::kCurrent ||
            KeysRenewedBetween(*seen.rows, seen.moment, source.now).empty());
  };
  return deleted == segment.state().deleted && std::ranges::equal(tables, sources.tables, is_same);
}

bool Piece::HasPrefixes(const Sources& sources, KeyDigests& keys,
                        const TaskContext& context) const {
  return std::ranges::equal(inputs_.key_prefixes, sources.key_stores,
                            [&](const KeyPrefix& prefix, const std::shared_ptr<KeyStore>& store) {
                              return prefix.size <= store->size() &&
                                     keys.Of(store, prefix.size, context) == prefix.digest;
                            });
}

Piece::SeenTable Piece::SeeTable(const SeenTable* last, Sources& sources, std::size_t table,
                                 const TaskContext& context) const {
  const Source& source = sources.tables[table];
  const UsedKeys& used = inputs_.used_keys[table];
  SeenTable seen{source.table->revision(), source.table->state().rows, MomentOf(source, used)};
  if (source.reading == Reading::kBlocks) {
    return seen;
  }
  if (source.reading == Reading::kAllRows) {
    const bool is_known = last != nullptr && last->revision == seen.revision;
    seen.digest = is_known ? last->digest : DigestOfSegments(*source.table);
    return seen;
  }
  if (last == nullptr || last->rows->layout() != seen.rows->layout()) {
    seen.digest = DigestOfKeys(source, used, context);
    return seen;
  }
  std::vector<Code> changed;
  for (const std::span<const Code> some :
       {std::span<const Code>(KeysChangedSince(last->rows, sources, table)),
        KeysRenewedBetween(*seen.rows, last->moment, seen.moment)}) {
    std::ranges::copy_if(some, std::back_inserter(changed),
                         [&](Code ordinal) { return used.Contains(ordinal); });
  }
  if (!std::ranges::is_sorted(changed)) {
    std::ranges::sort(changed);
  }
  changed.erase(std::ranges::unique(changed).begin(), changed.end());
  seen.digest = last->digest - DigestOfKeys(source, *last->rows, changed, last->moment, context) +
                DigestOfKeys(source, *seen.rows, changed, seen.moment, context);
  return seen;
}

std::shared_ptr<const Piece::Seen> Piece::See(const Seen* last, Sources& sources,
                                              const StoredSegment& segment,
                                              const TaskContext& context) const {
  auto seen = std::make_shared<Seen>();
  seen->key_stores.assign(sources.key_stores.begin(), sources.key_stores.end());
  seen->deleted = segment.state().deleted;
  seen->deletions_digest = last != nullptr && last->deleted == seen->deleted
                               ? last->deletions_digest
                               : DigestOfDeletions(segment, inputs_.blocks);
  for (std::size_t table = 0; table < sources.tables.size(); ++table) {
    seen->tables.push_back(
        SeeTable(last != nullptr ? &last->tables[table] : nullptr, sources, table, context));
  }
  return seen;
}

bool Piece::IsValid(Sources& sources, const StoredSegment& segment, KeyDigests& keys,
                    const TaskContext& context) {
  if (inputs_.layout_digest != sources.layout_digest ||
      inputs_.file_digest != DigestOfFile(segment) ||
      inputs_.blocks.end > segment.state().file->blocks().size()) {
    return false;
  }
  std::shared_ptr<const Seen> seen;
  {
    const MutexLock lock(seeing_);
    seen = seen_;
  }
  if (!seen || !seen->HasKeysOf(sources)) {
    if (!HasPrefixes(sources, keys, context)) {
      return false;
    }
    seen = nullptr;
  }
  if (!seen || !seen->IsStateOf(sources, segment)) {
    // Outside the lock, so that no query waits for the background.
    seen = See(seen.get(), sources, segment, context);
    const MutexLock lock(seeing_);
    seen_ = seen;
  }
  return seen->deletions_digest == inputs_.deletions_digest &&
         std::ranges::equal(seen->tables, inputs_.table_digests, {}, &SeenTable::digest);
}

}  // namespace orrery::rollup_storage
