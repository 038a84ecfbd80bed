#include "storage/order/sampled_attribute.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <numeric>
#include <optional>

#include "runtime/key_packing.h"

namespace orrery {

SampledAttribute::SampledAttribute(const Column& sample) : values_(sample.size()) {
  absl::flat_hash_map<std::optional<std::int64_t>, std::uint16_t> numbers;
  std::vector<double> shares;
  const auto values = sample.values<std::int64_t>();
  for (std::size_t row = 0; row < values.size(); ++row) {
    const auto value = sample.IsNull(row) ? std::nullopt : std::optional(values[row]);
    values_[row] = numbers.try_emplace(value, numbers.size()).first->second;
    shares.resize(numbers.size());
    shares[values_[row]] += 1.0 / static_cast<double>(values.size());
  }
  distinct_count_ = numbers.size();
  for (const double share : shares) {
    diversity_ -= share * share;
  }
}

bool SampledAttribute::MakesGroups(std::size_t row_count) const {
  constexpr double kLeastDiversity = 0.1;
  // Only repeats can show what a value implies.
  return diversity_ >= kLeastDiversity && distinct_count_ <= row_count / 3 &&
         distinct_count_ <= values_.size() / 8 * 7;
}

bool SampledAttribute::Refines(const SampledAttribute& coarser) const {
  constexpr double kMostStrayShare = 1.0 / 16;
  if (distinct_count_ <= coarser.distinct_count_ + coarser.distinct_count_ / 4) {
    return false;
  }
  const double by_chance =
      static_cast<double>(values_.size() - distinct_count_) * coarser.diversity_;
  auto strays_left = static_cast<std::size_t>(by_chance * kMostStrayShare);
  std::vector<std::uint16_t> implied;
  for (std::size_t row = 0; row < values_.size(); ++row) {
    if (values_[row] == implied.size()) {
      implied.push_back(coarser.values_[row]);
    } else if (implied[values_[row]] != coarser.values_[row] && strays_left-- == 0) {
      return false;
    }
  }
  return true;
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
