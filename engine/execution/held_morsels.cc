#include "engine/execution/held_morsels.h"

#include <span>
#include <utility>

#include "engine/execution/batch_flow.h"

namespace orrery {

HeldMorsels::HeldMorsels(const TaskContext& context, std::string_view purpose) : context_(context) {
  stores_.reserve(context.worker_count());
  for (std::size_t worker = 0; worker < context.worker_count(); ++worker) {
    stores_.emplace_back(context, purpose, context.memory.free_bytes() / 4 * 3);
  }
}

void HeldMorsels::Extend(std::size_t end, const Producer& produce) {
  const std::size_t first = size();
  morsels_.resize(end);
  context_.ParallelFor(end - first, [&](std::size_t index, std::size_t worker) {
    BatchStore& store = stores_[worker];
    Morsel& morsel = morsels_[first + index];
    morsel = {worker, store.size()};
    produce(first + index, worker, [&](Batch batch) {
      context_.cancellation.Check();
      morsel.row_count += batch.row_count;
      GiveInParts(std::move(batch), [&](Batch part) { store.Add(std::move(part)); });
    });
    morsel.end = store.size();
  });
  for (const Morsel& morsel : std::span(morsels_).subspan(first)) {
    row_count_ += morsel.row_count;
  }
}

void HeldMorsels::Give(std::size_t morsel, const BatchSink& sink) const {
  const Morsel& held = morsels_[morsel];
  for (std::size_t index = held.first; index < held.end; ++index) {
    sink(stores_[held.worker].Get(index));
  }
}

}  // namespace orrery
