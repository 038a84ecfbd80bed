#include "client/cli/follow/change_buffer.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace orrery::cli {
namespace {

bool HasUnchangedField(std::string_view row) {
  // An escaped backslash before a U looks the same until the row is split.
  return row.find(kUnchangedField) != std::string_view::npos &&
         std::ranges::count(FieldsOf(row), kUnchangedField) > 0;
}

std::string FilledFrom(std::string_view earlier, std::string_view row) {
  const std::vector<std::string_view> earlier_fields = FieldsOf(earlier);
  std::vector<std::string_view> fields = FieldsOf(row);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    fields[i] = fields[i] == kUnchangedField ? earlier_fields[i] : fields[i];
  }
  return fmt::format("{}", fmt::join(fields, "\t"));
}

}  // namespace

std::vector<std::string_view> FieldsOf(std::string_view row) {
  std::vector<std::string_view> fields;
  for (std::size_t start = 0; start <= row.size(); start += fields.back().size() + 1) {
    fields.push_back(row.substr(start, row.find('\t', start) - start));
  }
  return fields;
}

NetChange& ChangeBuffer::Find(const RowIdentity& identity) {
  const auto [entry, is_new] = latest_.try_emplace(identity, changes_.size());
  if (is_new) {
    changes_.push_back({.identity = identity.fields});
    byte_count_ += sizeof(NetChange) + sizeof(*entry) + 2 * identity.fields.size();
  }
  return changes_[entry->second];
}

void ChangeBuffer::Insert(const RowIdentity& identity, std::string row, absl::Time commit_time) {
  NetChange& change = Find(identity);
  byte_count_ += row.size() - change.row.size();
  ++change.added;
  change.row = std::move(row);
  change.is_partial = false;
  change.commit_time = commit_time;
}

void ChangeBuffer::Update(const RowIdentity& before, const RowIdentity& after, std::string row,
                          absl::Time commit_time) {
  bool is_partial = HasUnchangedField(row);
  std::string origin;
  if (is_partial) {
    const NetChange& earlier = Find(before);
    origin = earlier.added > 0 ? earlier.origin : before.fields;
    if (earlier.added > 0) {
      row = FilledFrom(earlier.row, row);
      is_partial = HasUnchangedField(row);
    }
  }
  Delete(before, commit_time);
  Insert(after, std::move(row), commit_time);
  if (is_partial) {
    NetChange& change = Find(after);
    byte_count_ += origin.size();
    change.is_partial = true;
    change.origin = std::move(origin);
  }
}

void ChangeBuffer::Delete(const RowIdentity& identity, absl::Time commit_time) {
  NetChange& change = Find(identity);
  if (change.added == 0) {
    ++change.removed;
  } else if (history_ == History::kKeep && change.commit_time != commit_time) {
    change.is_past = true;
    latest_.erase(identity);
  } else {
    --change.added;
  }
}

void ChangeBuffer::Truncate(absl::Time commit_time) {
  if (history_ == History::kForget) {
    Clear();
  }
  for (NetChange& change : changes_) {
    change.is_past = true;
    change.added = change.commit_time == commit_time ? 0 : change.added;
  }
  latest_.clear();
  is_truncated_ = true;
}

}  // namespace orrery::cli
