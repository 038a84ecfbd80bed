#include "storage/rollups/store_parts.h"

#include <utility>

namespace orrery::rollup_storage {
namespace {

/// The share of the memory that the keys of all pieces may take.
constexpr std::size_t kLastingMemoryDivisor = 16;

}  // namespace

StoreParts::StoreParts(RollupOptions given)
    : options(std::move(given)),
      lasting(
          options.resident_memory,
          {.cap =
               [this] { return options.resident_memory.limit_bytes() / kLastingMemoryDivisor; }}),
      shared{.copies = PieceCopies(options.total_memory),
             .warn = options.warn,
             .clock = options.clock},
      folder(options.folder),
      list(options, shared) {}

void StoreParts::Warn(const std::string& message) const {
  if (options.warn) {
    options.warn(message);
  }
}

TaskContext StoreParts::TaskWithin(MemoryBudget& memory, const Cancellation& cancellation,
                                   Priority priority) const {
  return {options.scheduler, memory, cancellation, priority, options.spill};
}

void StoreParts::RunJob(StoredRollup& rollup, Sources& sources, const PieceJob& job,
                        const Present& present, const TaskContext& task) {
  BuildPiece(rollup, sources, job,
             {options, folder, shared.key_digests, lasting,
              dynamic_cast<const DatabaseState&>(*present.snapshot), present.now, task});
  list.KeepWithinBudget(RollupList::Return::kNotSoon);
}

std::optional<Sources> Tidy(StoredRollup& rollup, const Present& present, const TaskContext& task) {
  std::optional<Sources> sources = rollup.SourcesIn(*present.snapshot, present.now);
  if (sources) {
    rollup.RemoveStale(*sources, task);
  }
  return sources;
}

}  // namespace orrery::rollup_storage
