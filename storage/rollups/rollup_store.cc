#include "storage/rollups/rollup_store.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <utility>

#include "proto/types/error.h"
#include "storage/rollups/background.h"
#include "storage/rollups/store_parts.h"

namespace orrery {
namespace rollup_storage {
namespace {

class Store final : public RollupStore {
 public:
  explicit Store(RollupOptions options) : parts_(std::move(options)) {
    try {
      const Cancellation never;
      MemoryBudget memory(parts_.options.memory, {});
      parts_.list.Adopt(
          parts_.folder.Load(*parts_.options.snapshot(), parts_.shared, parts_.lasting));
      parts_.list.FollowCatalog(parts_.TaskWithin(memory, never, Priority::kForeground));
      parts_.list.KeepWithinBudget(RollupList::Return::kAnyTime);
    } catch (const Error& error) {
      parts_.Warn(fmt::format("The rollups could not be read: {}", error.what()));
    }
  }

  void Start(RollupAdvisor advise) override {
    if (parts_.options.mode != RollupMode::kFrozen) {
      background_.emplace(parts_, std::move(advise));
    }
  }

  void Stop() override {
    parts_.turn.Close();
    background_.reset();
  }

  [[nodiscard]] RollupMode mode() const override { return parts_.options.mode; }
  [[nodiscard]] RollupTime now() const override { return parts_.options.clock(); }
  [[nodiscard]] std::uint64_t budget_bytes() const override { return parts_.list.budget_bytes(); }
  [[nodiscard]] std::uint64_t learned_bytes() const override { return parts_.list.learned_bytes(); }

  [[nodiscard]] std::vector<RollupPtr> All() const override {
    const std::vector<StoredRollupPtr> all = parts_.list.all();
    return {all.begin(), all.end()};
  }

  [[nodiscard]] std::vector<RollupPtr> Of(TableId facts) const override {
    std::vector<RollupPtr> rollups = All();
    std::erase_if(rollups, [&](const RollupPtr& rollup) {
      return rollup->definition().tables.front().id != facts;
    });
    return rollups;
  }

  [[nodiscard]] std::vector<RollupReport> Report(const Snapshot& snapshot, std::int64_t now,
                                                 const Cancellation& cancellation) override {
    MemoryBudget memory(parts_.options.memory, {});
    const TaskContext task = parts_.TaskWithin(memory, cancellation, Priority::kForeground);
    parts_.list.FollowCatalog(task);
    std::vector<RollupReport> reports;
    for (const StoredRollupPtr& rollup : parts_.list.all()) {
      if (std::optional<Sources> sources = rollup->SourcesIn(snapshot, now)) {
        const Coverage coverage = rollup->Survey(*sources, task);
        reports.push_back({rollup, coverage.rows ? coverage.rows->row_count() : 0,
                           coverage.rows ? coverage.covered->row_count() : 0});
      }
    }
    return reports;
  }

  RollupPtr Learn(RollupDefinition definition, std::span<const Table* const> tables) override {
    const std::shared_ptr<const Snapshot> snapshot = parts_.options.snapshot();
    const std::optional<Sources> asked = Sources::Find(definition, tables, 0);
    const std::optional<Sources> last = Sources::Find(definition, *snapshot, 0);
    if (!asked || !last || asked->types_digest != last->types_digest) {
      return nullptr;
    }
    return parts_.list.Learn(std::move(definition), last->types_digest);
  }

  void Forget(std::uint64_t id) override {
    for (const StoredRollupPtr& rollup : parts_.list.all()) {
      if (rollup->id() == id) {
        parts_.list.Forget(rollup, RollupList::Return::kAnyTime);
      }
    }
  }

  void Build(std::uint64_t id, const Cancellation& cancellation) override {
    BuildIf([&](const Rollup& rollup) { return rollup.id() == id; }, cancellation);
  }

  void Refresh(std::uint64_t view, const Cancellation& cancellation) override {
    BuildIf(
        [&](const Rollup& rollup) { return std::ranges::count(rollup.status().views, view) > 0; },
        cancellation);
  }

  void Sweep(const Cancellation& cancellation) override {
    parts_.turn.InterruptBackground();
    WorkForRequest(cancellation, [&](const TaskContext& task) {
      const Present present{parts_.options.snapshot()};
      for (const StoredRollupPtr& rollup : parts_.list.all()) {
        static_cast<void>(Tidy(*rollup, present, task));
      }
    });
  }

 private:
  void WorkForRequest(const Cancellation& cancellation,
                      const std::function<void(const TaskContext&)>& work) {
    parts_.turn.TakeForRequest(cancellation);
    const absl::Cleanup end_turn = [&] { parts_.turn.End(); };
    MemoryBudget memory(parts_.options.memory, {});
    const TaskContext task = parts_.TaskWithin(memory, cancellation, Priority::kForeground);
    parts_.list.FollowCatalog(task);
    work(task);
  }

  void BuildIf(const std::function<bool(const Rollup&)>& is_wanted,
               const Cancellation& cancellation) {
    WorkForRequest(cancellation, [&](const TaskContext& task) {
      const Present present{parts_.options.snapshot()};
      for (const StoredRollupPtr& rollup : parts_.list.all()) {
        std::optional<Sources> sources =
            is_wanted(*rollup) ? Tidy(*rollup, present, task) : std::nullopt;
        if (sources) {
          Complete(*rollup, *sources, present, task);
        }
      }
    });
  }

  void Complete(StoredRollup& rollup, Sources& sources, const Present& present,
                const TaskContext& task) {
    const std::shared_ptr<const PieceLists> lists = rollup.pieces();
    for (const auto& [segment, pieces] : *lists) {
      for (const PiecePtr& piece : pieces) {
        static_cast<void>(rollup.CheckIntact(piece, task));
      }
    }
    while (!rollup.is_discarded()) {
      const std::vector<PieceJob> jobs = PlanPieces(rollup, sources, parts_.options.mode);
      if (jobs.empty()) {
        return;
      }
      task.cancellation.Check();
      parts_.RunJob(rollup, sources, jobs.front(), present, task);
    }
  }

  StoreParts parts_;
  std::optional<Background> background_;
};

}  // namespace
}  // namespace rollup_storage

std::unique_ptr<RollupStore> RollupStore::Open(RollupOptions options) {
  return std::make_unique<rollup_storage::Store>(std::move(options));
}

}  // namespace orrery
