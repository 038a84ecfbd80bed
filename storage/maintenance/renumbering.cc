#include "storage/maintenance/renumbering.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>
#include <vector>
#include "storage/maintenance/key_census.h"
#include "storage/maintenance/plain_texts.h"
#include "storage/maintenance/recoding.h"
#include "storage/maintenance/upkeep.h"
#include "storage/order/restored_order.h"

namespace orrery {
namespace {

constexpr double kWorthwhileWaste = 0.25;
constexpr std::uint64_t kNegligibleBytes = std::uint64_t{64} << 10;

/// Keys in even steps take no memory of their own, but each is a place in the arrays of its
/// dimension and of every query that joins it.
std::uint64_t CostOf(const KeyStore& keys) {
  constexpr std::uint64_t kBytesOfAPlace = 16;
  return keys.memory_bytes() + keys.size() * kBytesOfAPlace;
}

/// The table itself, and for a dimension's keys those that reference it. Oldest first.
std::vector<TablePtr> UsersOf(const DatabaseState& state, TableId id, bool of_its_keys) {
  std::vector<TablePtr> users = {state.Find(id)};
  if (of_its_keys) {
    for (const TableId referrer : state.catalog().ReferrersOf(id)) {
      if (referrer != id) {
        users.push_back(state.Find(referrer));
      }
    }
  }
  return users;
}

/// Deleted rows count too.
std::uint64_t CountStoredRows(std::span<const TablePtr> tables, std::uint64_t first_file_id) {
  std::uint64_t count = 0;
  for (const TablePtr& table : tables) {
    count += table->state().rows && first_file_id == 0 ? table->row_count() : 0;
    for (const SegmentState& segment : table->state().segments) {
      count += segment.file->id() >= first_file_id ? segment.file->summary().row_count : 0;
    }
  }
  return count;
}

class Renumbering {
 public:
  Renumbering(Committer& committer, TableId table, const WriteContext& context)
      : committer_(committer), id_(table), context_(context) {}

  /// False if no space has enough to free or to gain, and the ordinals need no other order.
  bool Choose(Thoroughness thoroughness) {
    counted_ = committer_.state();
    const TablePtr table = counted_->Find(id_);
    if (!table) {
      return false;
    }
    own_layout_ = table->layout();
    std::map<std::shared_ptr<KeyStore>, KeyCensus> censuses;
    for (const std::shared_ptr<KeyStore>& keys : own_layout_->OwnKeyStores()) {
      // Keys in even steps are counters, which tell nothing, and a gap would cost them their speed.
      const bool is_complete = thoroughness == Thoroughness::kComplete && keys->memory_bytes() > 0;
      const double allowed_waste = is_complete ? 0 : kWorthwhileWaste;
      const bool is_dense =
          keys == own_layout_->keys &&
          table->dimension().key_count() >= (1 - allowed_waste) * (keys->size() - 1);
      if (is_dense ||
          (thoroughness == Thoroughness::kWorthwhile && CostOf(*keys) < kNegligibleBytes)) {
        continue;
      }
      if (KeyCensus census = Count(*keys); census.MeasureWaste() > allowed_waste) {
        censuses.emplace(keys, std::move(census));
      }
    }
    const bool frees_keys = censuses.contains(own_layout_->keys);
    const std::vector<std::uint32_t> order =
        frees_keys || thoroughness == Thoroughness::kComplete
            ? RestoredOrder(*counted_, *table,
                            frees_keys ? Reordering::kAlways : Reordering::kIfScattered,
                            context_.task)
            : std::vector<std::uint32_t>();
    for (const std::shared_ptr<KeyStore>& keys : own_layout_->OwnKeyStores()) {
      const auto census = censuses.find(keys);
      if (census != censuses.end() || !order.empty()) {
        KeyTranslation& translation =
            translations_.try_emplace(keys.get(), keys, context_).first->second;
        AdmitInOrder(*table, order, translation);
        if (census != censuses.end()) {
          Admit(census->second, translation);
        } else {
          Admit(Count(*keys), translation);
        }
      }
    }
    const auto sizes = DictionariesToComplete(*table, translations_, context_);
    for (const std::shared_ptr<KeyStore>& keys : own_layout_->OwnKeyStores()) {
      if (const auto size = sizes.find(keys.get()); size != sizes.end()) {
        const auto [entry, is_new] = translations_.try_emplace(keys.get(), keys, context_);
        if (is_new) {
          AdmitAll(entry->second);
        }
        entry->second.Complete(size->second);
      }
    }
    return !translations_.empty();
  }

  bool Commit() {
    // A first try for the locks, so that no work is done for nothing.
    static_cast<void>(Lock());
    RecodeSegments(*counted_);
    counted_.reset();
    // Appends wait during the last round, so this one leaves it little.
    if (!CatchUp(*committer_.state())) {
      return false;
    }
    const std::unique_ptr<Upkeep> upkeep = Lock();
    DatabaseState& draft = upkeep->draft();
    if (!CatchUp(draft)) {
      return false;
    }
    // All are made first, since putting a parent drops the old attached segments.
    std::map<TableId, TableState> tables;
    for (const TablePtr& user : Users(draft)) {
      tables[user->definition().id] = Recoded(*user);
    }
    for (const TablePtr& user : Users(draft)) {
      for (const TablePtr& attached : draft.AttachedTo(user->definition().id)) {
        FollowParents(
            tables.try_emplace(attached->definition().id, attached->state()).first->second);
      }
    }
    for (auto& [id, table] : tables) {
      draft.Put(std::move(table));
    }
    upkeep->Commit();
    return true;
  }

 private:
  [[nodiscard]] bool IsUnaltered(const DatabaseState& state) const {
    return state.catalog().tables().Get(id_) == own_layout_;
  }

  [[nodiscard]] std::vector<TablePtr> Users(const DatabaseState& state) const {
    return UsersOf(state, id_, translations_.contains(own_layout_->keys.get()));
  }

  [[nodiscard]] std::unique_ptr<Upkeep> Lock() const {
    return std::make_unique<Upkeep>(
        committer_, context_.task.cancellation, [&](const DatabaseState& state) {
          Footprint footprint;
          for (const TablePtr& user : IsUnaltered(state) ? Users(state) : std::vector<TablePtr>()) {
            footprint.Add(state.FootprintOfFamily(user->definition().id, Access::kRenumber));
          }
          return footprint;
        });
  }

  [[nodiscard]] KeyCensus Count(const KeyStore& keys) const {
    KeyCensus census(keys, context_);
    for (const TablePtr& user : UsersOf(*counted_, id_, &keys == own_layout_->keys.get())) {
      user->RefreshFiles();
      census.Count(*user);
    }
    return census;
  }

  /// Admits the keys, or the texts, of these rows of a plain dimension.
  void AdmitInOrder(const StoredTable& table, std::span<const std::uint32_t> order,
                    KeyTranslation& translation) const {
    const auto& stores = own_layout_->key_stores;
    const auto coded = std::ranges::find(stores, &translation.from(),
                                         [](const auto& store) { return store.get(); });
    while (!order.empty()) {
      context_.task.cancellation.Check();
      const auto rows = order.first(std::min(kMaxBlockRows, order.size()));
      std::vector<Code> codes(rows.begin(), rows.end());
      if (&translation.from() != own_layout_->keys.get()) {
        table.dimension().ReadCodes(coded - stores.begin(), rows, codes);
      }
      translation.Add(codes);
      order = order.subspan(rows.size());
    }
  }

  static void Admit(const KeyCensus& census, KeyTranslation& translation) {
    census.ForEachUsed([&](std::span<const Code> codes) { translation.Add(codes); });
  }

  /// Every code stays, so only the segments that have plain blocks are written anew.
  void AdmitAll(KeyTranslation& translation) const {
    const Code size = translation.from().size();
    for (Code first = 1; first < size; first += kMaxBlockRows) {
      context_.task.cancellation.Check();
      std::vector<Code> codes(std::min<std::size_t>(kMaxBlockRows, size - first));
      std::iota(codes.begin(), codes.end(), first);
      translation.Add(codes);
    }
  }

  /// Admits the keys that have come into use, and recodes the segments that are new.
  bool CatchUp(const DatabaseState& state) {
    if (!IsUnaltered(state)) {
      return false;
    }
    for (auto& [keys, translation] : translations_) {
      KeyCensus census(*keys, context_);
      for (const TablePtr& user : Users(state)) {
        if (user->state().rows) {
          census.Count(user->dimension());
        }
        for (const SegmentPtr& segment : user->stored_segments()) {
          if (!recoded_.contains(segment->id())) {
            census.Count(*segment);
          }
        }
      }
      Admit(census, translation);
    }
    RecodeSegments(state);
    return true;
  }

  void RecodeSegments(const DatabaseState& state) {
    for (const TablePtr& user : Users(state)) {
      for (const SegmentPtr& segment : user->stored_segments()) {
        if (!recoded_.contains(segment->id())) {
          segment->Reverify();
          recoded_[segment->id()] = Recode(*segment, translations_, context_);
        }
      }
    }
  }

  [[nodiscard]] TableState Recoded(const StoredTable& table) const {
    TableState state = table.state();
    state.layout = Recode(*table.layout(), translations_);
    if (state.rows) {
      state.rows = Recode(*state.rows, state.layout, translations_);
      state.row_log = {};
    }
    for (SegmentState& segment : state.segments) {
      segment.file = recoded_.at(segment.file->id());
    }
    return state;
  }

  void FollowParents(TableState& attached) const {
    for (SegmentState& segment : attached.segments) {
      SegmentSummary summary = segment.file->summary();
      if (const std::uint64_t id = recoded_.at(summary.parent_id)->id(); id != summary.parent_id) {
        summary.parent_id = id;
        segment.file = std::make_shared<SegmentFile>(summary, SegmentFile::OnDamage::kThrow);
      }
    }
  }

  Committer& committer_;
  const TableId id_;
  const WriteContext& context_;
  LayoutPtr own_layout_;
  StatePtr counted_;
  KeyTranslations translations_;
  /// By the id of the old file.
  std::map<std::uint64_t, SegmentFilePtr> recoded_;
};

}  // namespace

CensusMark CensusMark::Of(const DatabaseState& state, TableId table, const DataFolder& folder) {
  const std::vector<TablePtr> users =
      UsersOf(state, table, state.table(table).definition().is_resident());
  CensusMark mark{.own_rows = users.front()->row_count(),
                  .user_rows = CountStoredRows(users, 0),
                  .next_file_id = folder.next_id(),
                  .plain_rows = CountPlainRows(*users.front())};
  for (const auto& keys : users.front()->layout()->OwnKeyStores()) {
    mark.key_bytes += CostOf(*keys);
  }
  return mark;
}

bool CensusMark::IsOutOfDate(const DatabaseState& state, TableId table,
                             const DataFolder& folder) const {
  const CensusMark now = Of(state, table, folder);
  const std::vector<TablePtr> users =
      UsersOf(state, table, state.table(table).definition().is_resident());
  for (const auto [column, rows] : now.plain_rows) {
    const auto before = plain_rows.find(column);
    if (rows > (before != plain_rows.end() ? before->second + before->second / 4 : 0)) {
      return true;
    }
  }
  return now.key_bytes >= kNegligibleBytes &&
         (now.key_bytes > key_bytes + key_bytes / 4 || 2 * now.own_rows < own_rows ||
          2 * now.user_rows < user_rows ||
          2 * CountStoredRows(users, next_file_id) > now.user_rows);
}

bool FreeUnusedKeys(Committer& committer, TableId table, Thoroughness thoroughness,
                    const WriteContext& context) {
  Renumbering renumbering(committer, table, context);
  return renumbering.Choose(thoroughness) && renumbering.Commit();
}

}  // namespace orrery
