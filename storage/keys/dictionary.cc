#include "storage/keys/dictionary.h"

#include <algorithm>
#include <string_view>

#include "proto/types/error.h"

namespace orrery {
namespace {

/// Below this, too little is known to tell user ids from phone numbers.
constexpr std::size_t kTrialEntries = 65536;
constexpr std::size_t kMaxEntries = std::size_t{1} << 23;
/// One dictionary's share of the memory limit.
constexpr std::size_t kMemoryDivisor = 8;
/// That of all dictionaries together, so that facts never need to fit in memory.
constexpr std::size_t kSharedMemoryDivisor = 4;
constexpr std::size_t kEntryBytes = 40;
constexpr std::size_t kSampleRows = 1024;

struct Caps {
  explicit Caps(const MemoryBudget& memory)
      : bytes(memory.limit_bytes() / kMemoryDivisor),
        entries(std::min(kMaxEntries, bytes / kEntryBytes)),
        shared_bytes(memory.limit_bytes() / kSharedMemoryDivisor) {}

  std::size_t bytes;
  std::size_t entries;
  std::size_t shared_bytes;
};

/// What a dictionary of `own` bytes may add, while all together have `used`. None if it is too
/// large.
std::optional<std::size_t> RoomLeft(const Caps& caps, std::size_t own, std::size_t used) {
  // It may double in one step.
  const std::size_t taken = used + own;
  if (own > caps.bytes || taken > caps.shared_bytes) {
    return std::nullopt;
  }
  return std::min(caps.bytes - own, caps.shared_bytes - taken);
}

std::vector<Code> FindCodes(const Column& texts, const KeyStore& dictionary) {
  std::vector<Code> codes(texts.size());
  dictionary.FindInDraft({&texts, 1}, codes);
  return codes;
}

/// If a share `p` of the rows are among `n` known texts, the column has about `n / p` in all.
bool LooksRepetitive(const Column& texts, const KeyStore& dictionary, std::size_t max_entries) {
  const Column sample = texts.Slice(0, std::min(texts.size(), kSampleRows));
  const std::vector<Code> codes = FindCodes(sample, dictionary);
  const auto values = sample.values<std::string_view>();
  std::size_t rows = 0;
  std::size_t repeats = 1;
  for (std::size_t row = 0; row < codes.size(); ++row) {
    if (!sample.IsNull(row)) {
      ++rows;
      repeats += codes[row] != 0 || (row > 0 && values[row] == values[row - 1]) ? 1 : 0;
    }
  }
  return dictionary.draft_size() * rows <= max_entries * repeats;
}

std::size_t BytesToAdd(const Column& texts, const KeyStore& dictionary) {
  const std::vector<Code> codes = FindCodes(texts, dictionary);
  const auto values = texts.values<std::string_view>();
  std::size_t bytes = 0;
  for (std::size_t row = 0; row < codes.size(); ++row) {
    bytes += codes[row] == 0 && !texts.IsNull(row) ? values[row].size() : 0;
  }
  return bytes;
}

bool HasRoom(const Column& texts, const KeyStore& dictionary, const Caps& caps) {
  const std::optional<std::size_t> room =
      RoomLeft(caps, dictionary.memory_bytes(), dictionary.memory().used_bytes());
  if (!room) {
    return false;
  }
  std::size_t bytes = 0;
  for (const std::string_view text : texts.values<std::string_view>()) {
    bytes += text.size();
  }
  return bytes <= *room || BytesToAdd(texts, dictionary) <= *room;
}

}  // namespace

std::optional<std::vector<Code>> CodeIfRepetitive(const Column& texts, KeyStore& dictionary) {
  const Caps caps(dictionary.memory());
  const std::size_t entries = dictionary.draft_size();
  const bool is_on_trust = entries < std::max(kTrialEntries, dictionary.trusted_size());
  if (entries >= caps.entries ||
      (!is_on_trust && !LooksRepetitive(texts, dictionary, caps.entries)) ||
      !HasRoom(texts, dictionary, caps)) {
    return CodeIfKnown(texts, dictionary);
  }
  std::vector<Code> codes(texts.size());
  try {
    dictionary.Intern({&texts, 1}, codes);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kResourceExhausted) {
      throw;
    }
    return std::nullopt;
  }
  return codes;
}

std::optional<std::vector<Code>> CodeIfKnown(const Column& texts, const KeyStore& dictionary) {
  constexpr std::size_t kGlanceRows = 32;
  std::vector<Code> codes;
  for (const Column& part : {texts.Slice(0, std::min(texts.size(), kGlanceRows)), texts}) {
    codes.resize(part.size());
    dictionary.Find({&part, 1}, codes);
    if (std::ranges::count(codes, 0) != std::ranges::count(part.nulls(), 1)) {
      return std::nullopt;
    }
  }
  return codes;
}

std::size_t BytesOfCopy(const KeyStore& dictionary, const DictionaryGrowth& growth) {
  return dictionary.memory_bytes() + growth.entries * kEntryBytes + growth.text_bytes;
}

bool HasRoomForCopy(const KeyStore& dictionary, const DictionaryGrowth& growth,
                    std::size_t promised_bytes) {
  const Caps caps(dictionary.memory());
  const std::size_t own = BytesOfCopy(dictionary, growth);
  return dictionary.size() + growth.entries < caps.entries &&
         RoomLeft(caps, own, dictionary.memory().used_bytes() + promised_bytes + own);
}

}  // namespace orrery
