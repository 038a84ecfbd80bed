#include "storage/maintenance/recoding.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <string>
#include <utility>
#include <vector>
#include "proto/types/error.h"
#include "storage/encoding/block_encoder.h"
#include "storage/files/frames.h"
#include "storage/keys/dictionary.h"
#include "storage/maintenance/plain_texts.h"
#include "storage/rows/stored_rows.h"
#include "storage/segment/segment_output.h"

namespace orrery {
namespace {

const KeyTranslation* TranslationOf(const std::shared_ptr<KeyStore>& keys,
                                    const KeyTranslations& translations) {
  const auto found = translations.find(keys.get());
  return found == translations.end() ? nullptr : &found->second;
}

void Translate(std::span<Code> codes, const KeyTranslation& translation) {
  bool is_whole = true;
  for (Code& code : codes) {
    const Code translated = translation[code];
    is_whole &= (translated == 0) == (code == 0);
    code = translated;
  }
  Require(is_whole, "every code in use has a new one");
}

void Translate(Column& stored, const KeyTranslation* translation) {
  if (translation != nullptr) {
    std::vector<Code> codes = CodesOf(stored);
    Translate(codes, *translation);
    stored = CodeColumn(codes);
  }
}

void RecodeSightings(const Sightings& old, const KeyTranslation& ordinals, MemoryBudget& memory,
                     Sightings& sightings) {
  for (const Sighting* sighting : old.InOrderOfTime()) {
    OrdinalBitmap keys(memory);
    sighting->keys->ForEachWord([&](std::uint32_t word, std::uint64_t bits) {
      for (; bits != 0; bits &= bits - 1) {
        if (const Code ordinal = ordinals[word * kOrdinalsPerWord + std::countr_zero(bits)]) {
          keys.Flip(ordinal);
        }
      }
    });
    sightings.Add(*sighting, std::move(keys));
  }
}

/// None for a block of plain text that must stay so.
std::optional<std::vector<Code>> NewCodesOf(const ColumnBlock& block,
                                            const KeyTranslation& translation) {
  if (!block.is_coded()) {
    return translation.AddTexts(block.Decode(translation.from().types().front()));
  }
  std::vector<Code> codes(block.row_count());
  block.DecodeCodes(codes);
  Translate(codes, translation);
  return codes;
}

/// Their codes are the segment's own, so they stay as they are.
std::vector<BlockEntry> CopyPaths(const SegmentFile& file, SegmentOutput& output,
                                  const TaskContext& context) {
  constexpr std::size_t kMorselEntries = 16;
  std::vector<BlockEntry> entries(file.path_entries().begin(), file.path_entries().end());
  const std::size_t morsels = (entries.size() + kMorselEntries - 1) / kMorselEntries;
  context.ParallelFor(morsels, [&](std::size_t morsel, std::size_t) {
    const std::size_t first = morsel * kMorselEntries;
    const std::size_t end = std::min(first + kMorselEntries, entries.size());
    std::string bytes;
    for (std::size_t entry = first; entry < end; ++entry) {
      const std::optional<std::string_view> stored = file.ReadPathEntry(entry);
      if (!stored) {
        FailDamaged(file.summary().file.file->path(), "a block fails its checksum");
      }
      entries[entry].offset = bytes.size();
      bytes += *stored;
    }
    output.Write(bytes, std::span(entries).subspan(first, end - first));
  });
  return entries;
}

}  // namespace

KeyTranslation::KeyTranslation(std::shared_ptr<KeyStore> from, const WriteContext& context)
    : from_(std::move(from)),
      to_(std::make_shared<KeyStore>(context.folder.NewId(), from_->types(), from_->memory())),
      new_codes_(context.task.memory, "Freeing keys") {}

void KeyTranslation::Add(std::span<const Code> codes) {
  std::vector<Column> keys(from_->types().size());
  for (std::size_t part = 0; part < keys.size(); ++part) {
    keys[part] = from_->Decode(codes, part);
  }
  std::vector<Code> added(codes.size());
  to_->Intern(keys, added);
  to_->Publish(to_->draft_size());
  for (std::size_t index = 0; index < codes.size(); ++index) {
    new_codes_.GrowTo(codes[index] + 1);
    new_codes_[codes[index]] = added[index];
  }
  while ((*this)[highest_kept_ + 1] == highest_kept_ + 1) {
    ++highest_kept_;
  }
}

void KeyTranslation::Complete(std::size_t expected_size) {
  // Loads go on trusting it, so a burst of new users does not call for another copy each time.
  to_->TrustUpTo(2 * expected_size);
}

std::optional<std::vector<Code>> KeyTranslation::AddTexts(const Column& texts) const {
  std::optional<std::vector<Code>> codes = CodeIfRepetitive(texts, *to_);
  to_->Publish(to_->draft_size());
  return codes;
}

LayoutPtr Recode(const TableLayout& layout, const KeyTranslations& translations) {
  auto recoded = std::make_shared<TableLayout>(layout);
  const auto replace = [&](std::shared_ptr<KeyStore>& keys) {
    if (const KeyTranslation* translation = TranslationOf(keys, translations)) {
      keys = translation->to();
    }
  };
  replace(recoded->keys);
  std::ranges::for_each(recoded->key_stores, replace);
  return recoded;
}

std::shared_ptr<DimensionRows> Recode(const DimensionRows& rows, const LayoutPtr& layout,
                                      const KeyTranslations& translations) {
  const TableLayout& old = *rows.layout();
  const KeyTranslation* ordinals = TranslationOf(old.keys, translations);
  auto recoded = std::make_shared<DimensionRows>(layout);
  const std::vector<std::uint32_t> present = rows.PresentRows();
  for (std::size_t first = 0; first < present.size(); first += kMaxBlockRows) {
    Batch stored = rows.ReadRows(
        std::span(present).subspan(first, std::min(kMaxBlockRows, present.size() - first)));
    for (std::size_t column = 0; column < old.column_count(); ++column) {
      Translate(stored.columns[column], TranslationOf(old.key_stores[column], translations));
    }
    Translate(stored.columns.back(), ordinals);
    std::vector<std::uint32_t> places = CodesOf(stored.columns.back());
    if (rows.is_versioned()) {
      std::iota(places.begin(), places.end(), first + 1);
    }
    recoded->WriteRows(places, stored);
  }
  if (rows.is_versioned()) {
    recoded->LinkAll();
  }
  if (ordinals != nullptr) {
    RecodeSightings(rows.sightings(), *ordinals, old.keys->memory(), recoded->sightings());
  } else {
    recoded->sightings() = rows.sightings();
  }
  return recoded;
}

SegmentFilePtr Recode(const StoredSegment& segment, const KeyTranslations& translations,
                      const WriteContext& context) {
  constexpr std::size_t kMorselBlocks = 4;
  const SegmentFile& file = *segment.state().file;
  const TableLayout& layout = *segment.layout();
  std::vector<const KeyTranslation*> by_place(file.column_count());
  std::vector<std::vector<BlockEntry>> entries;
  const auto changes = [&](std::size_t place, const BlockEntry& entry) {
    const KeyTranslation* translation = by_place[place];
    return translation != nullptr && (!translation->KeepsUpTo(entry.statistics.max_code) ||
                                      (translation->takes_texts() && IsPlain(entry)));
  };
  bool has_changes = false;
  for (std::size_t place = 0; place < by_place.size(); ++place) {
    if (const auto column = layout.FindColumnById(file.column_ids()[place])) {
      by_place[place] = TranslationOf(layout.key_stores[*column], translations);
    }
    for (const BlockEntry& entry :
         entries.emplace_back(file.entries(place).begin(), file.entries(place).end())) {
      has_changes |= changes(place, entry);
    }
  }
  segment.CheckIntact();
  if (!has_changes) {
    return segment.state().file;
  }

  SegmentOutput output(SegmentUse::kTable, context);
  const std::size_t block_count = segment.block_count();
  const std::size_t groups = (block_count + kMorselBlocks - 1) / kMorselBlocks;
  context.task.ParallelFor(groups * entries.size(), [&](std::size_t morsel, std::size_t) {
    const std::size_t place = morsel / groups;
    const std::size_t first = morsel % groups * kMorselBlocks;
    const std::size_t end = std::min(first + kMorselBlocks, block_count);
    std::string bytes;
    for (std::size_t block = first; block < end; ++block) {
      BlockEntry& entry = entries[place][block];
      const std::size_t start = bytes.size();
      const std::optional<std::string_view> stored = file.ReadBlock(block, place);
      if (!stored) {
        FailDamaged(file.summary().file.file->path(), "a block fails its checksum");
      }
      if (const auto codes = changes(place, entry)
                                 ? NewCodesOf(ColumnBlock(*stored), *by_place[place])
                                 : std::nullopt) {
        EncodeCodes(*codes, bytes);
        const BlockStatistics recoded = BlockStatistics::OfCodes(*codes);
        entry.statistics.min_code = recoded.min_code;
        entry.statistics.max_code = recoded.max_code;
      } else {
        bytes += *stored;
      }
      entry.offset = start;
      entry.bytes = bytes.size() - start;
    }
    output.Write(bytes, std::span(entries[place]).subspan(first, end - first));
  });
  entries.push_back(CopyPaths(file, output, context.task));
  SegmentFilePtr recoded = output.Finish(file.column_ids(), file.blocks(), entries,
                                         file.path_directory(), file.summary().parent_id);
  segment.CheckIntact();
  recoded->MakeDurable();
  return recoded;
}

}  // namespace orrery
