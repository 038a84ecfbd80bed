#include "storage/state/lineage.h"

#include <algorithm>
#include <charconv>
#include <random>

#include "proto/types/error.h"
#include "proto/types/sql_states.h"
#include "storage/files/frames.h"

namespace orrery {
namespace {

/// So many keep the manifest within one page.
constexpr std::size_t kMaxEras = 240;

bool ParseWhole(std::string_view text, int base, std::uint64_t& number) {
  const char* first = std::to_address(text.begin());
  const auto [end, error] = std::from_chars(first, first + text.size(), number, base);
  return error == std::errc() && end == first + text.size();
}

[[noreturn]] void RefuseToFollow(const std::string& reason) {
  Fail(ErrorCode::kConstraint,
       "{} Nothing in the folder was changed. Follow the server that it belongs to, or follow this "
       "one with an empty folder.",
       reason);
}

}  // namespace

CommitPosition CommitPosition::Parse(std::string_view text) {
  CommitPosition position;
  const std::size_t dash = text.find('-');
  if (dash == std::string_view::npos || !ParseWhole(text.substr(0, dash), 10, position.number) ||
      !ParseWhole(text.substr(dash + 1), 16, position.era)) {
    Fail(sqlstate::kInvalidSettingValue,
         "A commit is written as SHOW last_commit gives it, such as 42-9f3a0c5d11e07b66.");
  }
  return position;
}

std::string CommitPosition::ToString() const { return fmt::format("{}-{:016x}", number, era); }

std::uint64_t Lineage::RandomId() {
  std::random_device random;
  return std::uniform_int_distribution<std::uint64_t>(1)(random);
}

Lineage Lineage::Take(FrameReader& frame, std::uint64_t commit_number) {
  Lineage lineage;
  lineage.last_number_ = commit_number;
  if (frame.at_end()) {
    return lineage;
  }
  lineage.database_id_ = frame.TakeNumber();
  for (std::uint64_t count = frame.TakeNumber(); count > 0; --count) {
    const Era era{frame.TakeNumber(), frame.TakeNumber()};
    frame.Expect(era.first_number <= commit_number &&
                 (lineage.empty() || era.first_number > lineage.eras_.back().first_number));
    lineage.eras_.push_back(era);
  }
  return lineage;
}

void Lineage::AddTo(FrameWriter& frame) const {
  frame.AddNumber(database_id_);
  frame.AddNumber(eras_.size());
  for (const Era& era : eras_) {
    frame.AddNumber(era.id);
    frame.AddNumber(era.first_number);
  }
}

std::string Lineage::database_id() const {
  return empty() ? "" : fmt::format("{:016x}", database_id_);
}

void Lineage::Extend(CommitPosition position) {
  if (empty()) {
    database_id_ = RandomId();
  }
  if (last().era != position.era) {
    eras_.push_back({position.era, position.number});
  }
  if (eras_.size() > kMaxEras) {
    eras_.erase(eras_.begin());
  }
  last_number_ = position.number;
}

std::size_t Lineage::IndexOf(std::uint64_t era) const {
  return std::ranges::find(eras_, era, &Era::id) - eras_.begin();
}

std::uint64_t Lineage::EndOf(std::size_t index) const {
  return index + 1 < eras_.size() ? eras_[index + 1].first_number - 1 : last_number_;
}

bool Lineage::Has(CommitPosition position) const {
  const std::size_t index = IndexOf(position.era);
  return index < eras_.size() && position.number <= EndOf(index);
}

bool Lineage::HasForgotten(CommitPosition position) const {
  return eras_.size() == kMaxEras && position.number < eras_.front().first_number;
}

void Lineage::CheckContinues(const Lineage& replica) const {
  if (replica.database_id_ != database_id_) {
    RefuseToFollow(fmt::format("The folder holds another database, {}, and the primary {}.",
                               replica.database_id(), database_id()));
  }
  if (Has(replica.last())) {
    return;
  }
  for (std::size_t theirs = replica.eras_.size(); theirs-- > 0;) {
    if (const std::size_t own = IndexOf(replica.eras_[theirs].id); own < eras_.size()) {
      RefuseToFollow(fmt::format(
          "The folder has diverged from the primary: they agree up to commit {}, but the folder "
          "goes on to commit {}. Either it is an old primary, or the primary is a restored backup "
          "or a replica that was promoted while it lagged.",
          std::min(EndOf(own), replica.EndOf(theirs)), replica.last_number_));
    }
  }
  RefuseToFollow(fmt::format(
      "The folder, at commit {}, has diverged from the primary or is too old to tell: a history "
      "covers only the last {} runs of a server that wrote.",
      replica.last_number_, kMaxEras));
}

}  // namespace orrery
