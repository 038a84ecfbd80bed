#include "storage/keys/key_store.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <array>
#include <utility>

#include "proto/types/error.h"
#include "storage/keys/key_contents.h"

namespace orrery {
namespace {

/// The rows that have no code, although no part of their key is NULL.
std::vector<std::uint32_t> UnknownRows(std::span<const Column> keys, std::span<const Code> codes) {
  Code missing = 0;
  for (const Code code : codes) {
    missing += code == 0 ? 1 : 0;
  }
  std::vector<std::uint32_t> rows;
  if (missing == 0 || (keys.size() == 1 && missing == std::ranges::count(keys[0].nulls(), 1))) {
    return rows;
  }
  rows.reserve(missing);
  for (std::size_t row = 0; row < codes.size(); ++row) {
    if (codes[row] == 0 &&
        std::ranges::none_of(keys, [&](const Column& part) { return part.IsNull(row); })) {
      rows.push_back(row);
    }
  }
  return rows;
}

/// Whether a glance finds none of many keys, so that a search before adding them would be in vain.
bool LookNew(std::span<const Column> keys, const KeyContents& contents) {
  constexpr std::size_t kGlanceRows = 32;
  const std::size_t stride = keys.front().size() / kGlanceRows;
  if (stride < kGlanceRows) {
    return false;
  }
  std::array<std::uint32_t, kGlanceRows> rows{};
  for (std::size_t index = 0; index < rows.size(); ++index) {
    rows[index] = index * stride;
  }
  std::vector<Column> glance;
  for (const Column& part : keys) {
    glance.push_back(part.Take(rows));
  }
  std::array<Code, kGlanceRows> codes{};
  contents.Find(glance, contents.size(), codes);
  return UnknownRows(glance, codes).size() == kGlanceRows;
}

}  // namespace

KeyStore::KeyStore(std::uint64_t id, std::vector<Type> types, MemoryBudget& memory)
    : id_(id),
      packing_(std::move(types)),
      memory_(memory),
      contents_(std::make_shared<KeyContents>(packing_, memory)) {}

std::shared_ptr<const KeyContents> KeyStore::contents() const {
  const MutexLock lock(publishing_);
  return contents_;
}

void KeyStore::Replace(std::shared_ptr<const KeyContents> contents) {
  const MutexLock lock(publishing_);
  contents_.swap(contents);
}

Code KeyStore::draft_size() const { return contents()->size(); }

std::size_t KeyStore::memory_bytes() const { return contents()->memory_bytes(); }

Column KeyStore::Decode(std::span<const Code> codes, std::size_t key_column) const {
  return contents()->Decode(codes, key_column);
}

void KeyStore::Find(std::span<const Column> keys, std::span<Code> codes) const {
  const Code limit = published_size_;
  contents()->Find(keys, limit, codes);
}

void KeyStore::FindInDraft(std::span<const Column> keys, std::span<Code> codes) const {
  const std::shared_ptr<const KeyContents> now = contents();
  now->Find(keys, now->size(), codes);
}

void KeyStore::Intern(std::span<const Column> keys, std::span<Code> codes) {
  if (LookNew(keys, *contents())) {
    std::ranges::fill(codes, 0);
  } else {
    FindInDraft(keys, codes);
  }
  const std::vector<std::uint32_t> unknown = UnknownRows(keys, codes);
  if (unknown.empty()) {
    return;
  }
  std::vector<Column> unknown_keys;
  for (const Column& part : keys) {
    unknown_keys.push_back(unknown.size() == part.size() ? part : part.Take(unknown));
  }
  std::vector<Code> added(unknown.size());

  const MutexLock adding(adding_);
  auto draft = std::make_shared<KeyContents>(*contents());
  // Even after a failure, since the shared index already holds the codes added so far.
  const absl::Cleanup publish = [&] { Replace(std::move(draft)); };
  draft->Intern(unknown_keys, added);
  for (std::size_t index = 0; index < unknown.size(); ++index) {
    codes[unknown[index]] = added[index];
  }
}

bool KeyStore::TryRenumberDraft(std::span<const Code> order, std::size_t lease_count) {
  const MutexLock adding(adding_);
  if (published_size_ > 1 || writers_ != lease_count) {
    return false;
  }
  Rebuild(0, order.size(), [&](std::size_t index) { return order[index]; });
  return true;
}

void KeyStore::Publish(Code size) {
  Code old = published_size_;
  while (old < size && !published_size_.compare_exchange_weak(old, size)) {
  }
}

void KeyStore::BeginWriting() {
  const MutexLock adding(adding_);
  ++writers_;
}

void KeyStore::EndWriting() {
  const MutexLock adding(adding_);
  if (--writers_ > 0) {
    return;
  }
  const Code published = published_size_ - 1;
  const Code unpublished = draft_size() - 1 - published;
  const Code even = std::min(contents()->even_count(), published);
  try {
    if (unpublished > 0 && unpublished >= (published - even) / 4) {
      Rebuild(even, published - even, [&](std::size_t index) -> Code { return even + 1 + index; });
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the keys stay, which only costs memory.
  }
}

void KeyStore::Rebuild(Code even_count, std::size_t count,
                       const std::function<Code(std::size_t)>& old_code) {
  constexpr std::size_t kBatchKeys = 4096;
  const std::shared_ptr<const KeyContents> old = contents();
  auto fresh = std::make_shared<KeyContents>(old->FirstEven(even_count));
  const bool is_presized = !fresh->has_integer_keys() && count > 0;
  if (is_presized) {
    fresh->PresizeEntries(count + 1);
    fresh->PresizeIndex(count + 1);
  }
  for (std::size_t first = 0; first < count; first += kBatchKeys) {
    std::vector<Code> codes(std::min(kBatchKeys, count - first));
    for (std::size_t index = 0; index < codes.size(); ++index) {
      codes[index] = old_code(first + index);
    }
    std::vector<Column> keys(types().size());
    for (std::size_t part = 0; part < keys.size(); ++part) {
      keys[part] = old->Decode(codes, part);
    }
    if (is_presized) {
      Require(fresh->Place(first + 1, keys), "the keys of a key space differ");
    } else {
      fresh->Intern(keys, codes);
    }
  }
  Replace(std::move(fresh));
}

}  // namespace orrery
