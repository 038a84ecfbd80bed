#include "engine/operators/spilled_join.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>

namespace orrery {
namespace {

constexpr std::string_view kSpilledJoinPurpose = "A join";
constexpr std::size_t kMinPartBytes = std::size_t{256} << 10;

std::vector<Type> TypesOfKeys(const std::vector<ExpressionPtr>& keys) {
  std::vector<Type> types(keys.size());
  std::ranges::transform(keys, types.begin(), &Expression::type);
  return types;
}

}  // namespace

SpilledSide::SpilledSide(const std::vector<ExpressionPtr>& keys, const ExpressionPtr& is_wild,
                         const Layout& layout, const TaskContext& context)
    : context_(context),
      keys_(keys, layout),
      hasher_(TypesOfKeys(keys), context.memory, kSpilledJoinPurpose) {
  if (is_wild) {
    is_wild_.emplace(is_wild, layout);
  }
  Clear();
}

void SpilledSide::Clear() {
  files_.clear();
  files_.reserve(context_.worker_count());
  while (files_.size() < context_.worker_count()) {
    files_.push_back({{context_, kSpilledJoinPurpose}, {context_, kSpilledJoinPurpose}});
  }
}

void SpilledSide::Add(std::size_t worker, const Batch& rows) {
  Batch keyed = rows;
  if (const RowList wild = is_wild_ ? is_wild_->Select(rows) : RowList(); !wild.empty()) {
    files_[worker].wild.Add(rows.Take(wild), RowList(wild.size()));
    RowList others;
    std::ranges::set_difference(RowRange(0, rows.row_count), wild, std::back_inserter(others));
    keyed = rows.Take(others);
  }
  keys_.EvaluateInParts(keyed, [&](RowStretch, const Batch& part, const Batch& keys) {
    files_[worker].keyed.Add(part, hasher_.Pack(keys).hashes);
  });
}

void SpilledSide::Flush() {
  context_.ParallelFor(files_.size(), [&](std::size_t index, std::size_t) {
    files_[index].keyed.Flush();
    files_[index].wild.Flush();
  });
}

std::uint64_t SpilledSide::bytes() const {
  std::uint64_t bytes = 0;
  for (const Files& files : files_) {
    bytes += files.keyed.bytes() + files.wild.bytes();
  }
  return bytes;
}

PartitionedSpill::Size SpilledSide::SizeOf(std::size_t partition) const {
  PartitionedSpill::Size total;
  for (const Files& files : files_) {
    const auto [rows, bytes] =
        partition == kWild ? files.wild.SizeOf(0) : files.keyed.SizeOf(partition);
    total = {total.rows + rows, total.bytes + bytes};
  }
  return total;
}

void SpilledSide::Read(std::span<const std::size_t> partitions,
                       const std::function<void(const Batch&)>& sink) const {
  for (const std::size_t partition : partitions) {
    for (const Files& files : files_) {
      partition == kWild ? files.wild.Read(0, sink) : files.keyed.Read(partition, sink);
    }
  }
}

SpilledJoin::SpilledJoin(const JoinMethod& method, const Layout& streamed, const Layout& held,
                         const ColumnRegistry& columns, const TaskContext& context)
    : method_(method),
      held_layout_(held),
      columns_(columns),
      context_(context),
      streamed_(method.keys.left, method.streamed_is_wild, streamed, context),
      held_(method.keys.right, method.held_is_wild, held, context) {}

std::size_t SpilledJoin::Open(Parts parts) {
  morsels_.clear();
  streamed_.Flush();
  // The steps above need memory at the same time.
  part_bytes_ = std::max(kMinPartBytes, context_.memory.free_bytes() / 6 / context_.worker_count());
  std::uint64_t bytes = 0;
  for (std::size_t partition = 0; partition < SpilledSide::kWild; ++partition) {
    if (parts == Parts::kProbed && streamed_.SizeOf(partition).rows == 0) {
      continue;
    }
    const PartitionedSpill::Size size = held_.SizeOf(partition);
    const std::uint64_t more = 2 * size.bytes + size.rows * method_.bytes_per_row;
    if (morsels_.empty() || bytes + more > part_bytes_) {
      morsels_.push_back({.held = {SpilledSide::kWild}});
      bytes = 0;
    }
    bytes += more;
    morsels_.back().streamed.push_back(partition);
    morsels_.back().held.push_back(partition);
  }
  if (streamed_.SizeOf(SpilledSide::kWild).rows > 0) {
    std::vector<std::size_t> all(SpilledSide::kWild + 1);
    std::iota(all.begin(), all.end(), 0);
    morsels_.push_back({{SpilledSide::kWild}, std::move(all)});
  }
  return morsels_.size();
}

void SpilledJoin::Produce(std::size_t morsel, const BatchSink& sink) const {
  const Morsel& partitions = morsels_[morsel];
  RowBuffer part(context_.memory, kSpilledJoinPurpose);
  // Of all streamed rows, if there are several parts.
  BudgetedArray<std::uint8_t> findings(context_.memory, kSpilledJoinPurpose);
  const auto join_part = [&](bool is_last) {
    const std::unique_ptr<JoinTable> table =
        method_.make_table(HeldRows(part.Release(), held_layout_, columns_));
    const bool is_only = is_last && findings.size() == 0;
    std::size_t first = 0;
    streamed_.Read(partitions.streamed, [&](const Batch& rows) {
      findings.GrowTo(first + rows.row_count);
      const std::span<std::uint8_t> own = findings.span().subspan(first, rows.row_count);
      table->Probe(rows, own, sink);
      if (is_last) {
        table->GiveStreamed(rows, own, sink);
      }
      if (is_only) {
        std::ranges::fill(own, 0);
      } else {
        first += rows.row_count;
      }
    });
    table->GiveHeld(sink);
  };
  held_.Read(partitions.held, [&](const Batch& rows) {
    if (part.bytes() + part.rows().row_count * method_.bytes_per_row > part_bytes_) {
      join_part(/*is_last=*/false);
    }
    part.Append(rows);
  });
  join_part(/*is_last=*/true);
}

}  // namespace orrery
