#include "storage/maintenance/plain_texts.h"

#include <optional>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "runtime/key_packing.h"
#include "storage/keys/dictionary.h"

namespace orrery {
namespace {

/// Three rows for each text pass, whatever the error of the estimate.
constexpr double kMinRowsPerText = 2.5;

/// Estimates the distinct texts that a dictionary lacks, from those whose hashes fall in a sample.
class NewTexts {
 public:
  NewTexts(const KeyStore& dictionary, MemoryBudget& memory)
      : dictionary_(dictionary), reservation_(memory, "Counting texts") {}

  /// False if memory is short.
  [[nodiscard]] bool TryToAdd(const Column& texts) {
    const auto values = texts.values<std::string_view>();
    std::vector<std::uint32_t> rows;
    for (std::uint32_t row = 0; row < values.size(); ++row) {
      if (const std::uint64_t hash = HashText(values[row]);
          hash % kTextsPerSample == 0 && !texts.IsNull(row) && seen_.insert(hash).second) {
        rows.push_back(row);
      }
    }
    const Column sample = texts.Take(rows);
    std::vector<Code> codes(rows.size());
    dictionary_.Find({&sample, 1}, codes);
    for (std::size_t index = 0; index < rows.size(); ++index) {
      if (codes[index] == 0) {
        growth_.entries += kTextsPerSample;
        growth_.text_bytes += kTextsPerSample * values[rows[index]].size();
      }
    }
    return reservation_.TryResize(seen_.size() * kBytesPerHash);
  }

  [[nodiscard]] const DictionaryGrowth& growth() const { return growth_; }

 private:
  static constexpr std::size_t kTextsPerSample = 64;
  static constexpr std::size_t kBytesPerHash = 48;

  const KeyStore& dictionary_;
  std::unordered_set<std::uint64_t> seen_;
  DictionaryGrowth growth_;
  MemoryReservation reservation_;
};

/// Those that are neither NULL nor deleted, if the two are independent.
double CountValues(const StoredTable& table, std::size_t column) {
  double count = 0;
  for (const SegmentPtr& segment : table.stored_segments()) {
    const double live_share = static_cast<double>(segment->state().live_row_count()) /
                              static_cast<double>(segment->state().file->summary().row_count);
    for (std::size_t block = 0; block < segment->block_count(); ++block) {
      const BlockStatistics& statistics = segment->statistics(block, column);
      count += live_share * (statistics.row_count - statistics.null_count);
    }
  }
  return count;
}

/// None as soon as the texts are seen to be too many, so that little is read of one that is unique.
std::optional<DictionaryGrowth> GrowthIfRepetitive(const StoredTable& table, std::size_t column,
                                                   const KeyStore& dictionary,
                                                   std::size_t promised_bytes,
                                                   const TaskContext& context) {
  const double most_texts = CountValues(table, column) / kMinRowsPerText;
  NewTexts texts(dictionary, context.memory);
  const auto is_hopeless = [&] {
    return static_cast<double>(dictionary.size() + texts.growth().entries) > most_texts ||
           !HasRoomForCopy(dictionary, texts.growth(), promised_bytes);
  };
  for (const SegmentPtr& segment : table.stored_segments()) {
    for (std::size_t block = 0; block < segment->block_count(); ++block) {
      context.cancellation.Check();
      const BlockEntry* entry = segment->entry(block, column);
      if (entry != nullptr && IsPlain(*entry) &&
          (is_hopeless() || !texts.TryToAdd(segment->ReadValues(block, column)))) {
        return std::nullopt;
      }
    }
  }
  return is_hopeless() ? std::nullopt : std::optional(texts.growth());
}

}  // namespace

std::map<std::uint32_t, std::uint64_t> CountPlainRows(const StoredTable& table) {
  std::map<std::uint32_t, std::uint64_t> counts;
  for (std::size_t column = 0; column < table.layout()->column_count(); ++column) {
    if (!table.layout()->HasDictionary(column)) {
      continue;
    }
    const std::uint32_t id = table.definition().columns[column].id;
    std::uint64_t& count = counts[id];
    for (const SegmentState& segment : table.state().segments) {
      if (const std::optional<std::size_t> place = segment.file->FindColumn(id)) {
        for (const BlockEntry& entry : segment.file->entries(*place)) {
          count += IsPlain(entry) ? entry.statistics.row_count : 0;
        }
      }
    }
  }
  return counts;
}

std::map<const KeyStore*, std::size_t> DictionariesToComplete(const StoredTable& table,
                                                              const KeyTranslations& translations,
                                                              const WriteContext& context) {
  std::map<const KeyStore*, std::size_t> sizes;
  std::size_t promised_bytes = 0;
  for (const auto [id, plain_rows] : CountPlainRows(table)) {
    if (plain_rows == 0) {
      continue;
    }
    table.RefreshFiles();
    const std::size_t column = *table.layout()->FindColumnById(id);
    const KeyStore* own = table.layout()->key_stores[column].get();
    const auto freed = translations.find(own);
    const KeyStore& dictionary = freed != translations.end() ? *freed->second.to() : *own;
    if (const auto growth =
            GrowthIfRepetitive(table, column, dictionary, promised_bytes, context.task)) {
      sizes[own] = dictionary.size() + growth->entries;
      promised_bytes += BytesOfCopy(dictionary, *growth);
    }
  }
  return sizes;
}

}  // namespace orrery
