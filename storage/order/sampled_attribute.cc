#include "storage/order/sampled_attribute.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <numeric>

#include "runtime/key_packing.h"
#include "storage/rows/stored_rows.h"

namespace orrery {
namespace {

constexpr double kLeastDiversity = 0.1;

/// The chance that two rows differ, given how many there are of each value.
double DiversityOf(std::span<const double> counts) {
  double total = 0;
  double squares = 0;
  for (const double count : counts) {
    total += count;
    squares += count * count;
  }
  return total > 0 ? 1 - squares / (total * total) : 0;
}

}  // namespace

SampledAttribute::SampledAttribute(const Column& sample) : values_(sample.size()) {
  absl::flat_hash_map<std::int64_t, std::uint16_t> numbers;
  std::vector<double> counts(1);
  const auto values = sample.values<std::int64_t>();
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (IsCoded(sample) ? values[row] != 0 : !sample.IsNull(row)) {
      values_[row] = numbers.try_emplace(values[row], numbers.size() + 1).first->second;
      counts.resize(numbers.size() + 1);
    }
    ++counts[values_[row]];
  }
  distinct_count_ = numbers.size();
  diversity_ = DiversityOf(counts);
  diversity_of_values_ = DiversityOf(std::span(counts).subspan(1));
}

bool SampledAttribute::MakesGroups(std::size_t row_count) const {
  return diversity_of_values_ >= kLeastDiversity && distinct_count_ <= row_count / 3 &&
         distinct_count_ <= values_.size() / 8 * 7;
}

bool SampledAttribute::Refines(const SampledAttribute& coarser) const {
  constexpr double kMostStrayShare = 1.0 / 16;
  if (distinct_count_ <= coarser.distinct_count_ + coarser.distinct_count_ / 4) {
    return false;
  }
  // Only repeats can show what a value implies, and NULL shows nothing.
  std::vector<std::uint16_t> implied(distinct_count_ + 1);
  std::size_t repeats = 0;
  std::size_t strays = 0;
  for (std::size_t row = 0; row < values_.size(); ++row) {
    if (const std::uint16_t group = coarser.values_[row]; group != 0 && values_[row] != 0) {
      std::uint16_t& first = implied[values_[row]];
      repeats += first != 0 ? 1 : 0;
      first = first != 0 ? first : group;
      strays += first != group ? 1 : 0;
    }
  }
  const double by_chance = static_cast<double>(repeats) * coarser.diversity_of_values_;
  return repeats >= values_.size() / 8 &&
         static_cast<double>(strays) <= by_chance * kMostStrayShare;
}

std::size_t SampledAttribute::CountRuns() const {
  std::size_t runs = 1;
  for (std::size_t row = 1; row < values_.size(); ++row) {
    runs += values_[row] != values_[row - 1] ? 1 : 0;
  }
  return runs;
}

std::size_t SampledAttribute::CountRuns(std::span<const std::uint32_t> order) const {
  std::size_t runs = 1;
  for (std::size_t index = 1; index < order.size(); ++index) {
    runs += values_[order[index]] != values_[order[index - 1]] ? 1 : 0;
  }
  return runs;
}

bool SampledAttribute::IsClustered() const {
  return static_cast<double>(4 * CountRuns()) < static_cast<double>(values_.size()) * diversity_;
}

std::vector<std::uint32_t> SampleRows(std::size_t row_count) {
  std::vector<std::uint32_t> rows(std::min(row_count, SampledAttribute::kMaxRows));
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const std::size_t first = index * row_count / rows.size();
    const std::size_t end = (index + 1) * row_count / rows.size();
    // Even steps could fall in with a cycle in the data.
    rows[index] = first + (MixHash(row_count, index) >> 32) % (end - first);
  }
  return rows;
}

std::vector<std::size_t> LongestChain(std::span<const SampledAttribute> attributes) {
  std::vector<std::size_t> coarsest_first(attributes.size());
  std::iota(coarsest_first.begin(), coarsest_first.end(), 0);
  std::ranges::sort(coarsest_first, {},
                    [&](std::size_t place) { return attributes[place].distinct_count(); });
  // For each attribute, the longest chain that ends in it.
  std::vector<std::vector<std::size_t>> chains(attributes.size());
  for (const std::size_t fine : coarsest_first) {
    std::vector<std::size_t> best;
    for (const std::vector<std::size_t>& chain : chains) {
      if (chain.size() > best.size() && attributes[fine].Refines(attributes[chain.back()])) {
        best = chain;
      }
    }
    best.push_back(fine);
    chains[fine] = std::move(best);
  }
  return chains.empty() ? std::vector<std::size_t>()
                        : std::ranges::max(chains, {}, &std::vector<std::size_t>::size);
}

}  // namespace orrery
