// Each case handles one block, and reports rows per second.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "engine/aggregates/sets/digit_sets.h"
#include "engine/scan/kernels.h"
#include "engine/scan/rows/row_mask.h"
#include "engine/scan/rows/scratch.h"
#include "storage/encoding/column_block.h"

namespace orrery::scan {
namespace {

std::vector<std::uint32_t> RandomNumbers(std::uint64_t below) {
  std::mt19937_64 random(1);
  std::vector<std::uint32_t> numbers(kMaxBlockRows);
  std::ranges::generate(numbers, [&] { return random() % below; });
  return numbers;
}

ColumnBlock PackedBlock(std::int64_t width) {
  auto bytes = std::make_shared<std::string>();
  EncodeCodes(RandomNumbers(std::uint64_t{1} << width), *bytes);
  return ColumnBlock(std::move(bytes));
}

RowMask RandomMask(std::int64_t one_in) {
  const std::vector<std::uint32_t> numbers = RandomNumbers(one_in);
  RowMask mask(kMaxBlockRows);
  for (std::size_t row = 0; row < kMaxBlockRows; ++row) {
    mask.ClearIf(row, numbers[row] != 0);
  }
  return mask;
}

template <typename Step>
void Measure(benchmark::State& state, Step step) {
  while (state.KeepRunningBatch(kMaxBlockRows)) {
    step();
    benchmark::ClobberMemory();
  }
  state.SetItemsProcessed(state.iterations());
}

void UnpackBits(benchmark::State& state) {
  const ColumnBlock block = PackedBlock(state.range());
  const Scratch<std::uint32_t> codes;
  Measure(state, [&] { block.DecodeCodes(codes.first(kMaxBlockRows)); });
}

void CompareBits(benchmark::State& state) {
  const ColumnBlock block = PackedBlock(state.range());
  RowMask mask(kMaxBlockRows);
  Measure(state, [&] { block.integers().KeepBetween(1, 3, mask.words()); });
}

void GatherOneIn(benchmark::State& state) {
  const ColumnBlock block = PackedBlock(20);
  const RowMask mask = RandomMask(state.range());
  const Scratch<std::uint32_t> rows;
  const Scratch<std::uint32_t> codes;
  Measure(state, [&] {
    Compact(nullptr, kMaxBlockRows, mask.words(), rows.data());
    block.GatherCodes(rows.first(mask.Count()), codes.first(kMaxBlockRows));
  });
}

void TestSetOfSize(benchmark::State& state) {
  const std::vector<std::uint32_t> positions = RandomNumbers(state.range());
  const std::vector<std::uint64_t> set(state.range() / 64 + 16, 0x1111'1111'1111'1111);
  Measure(state, [&] {
    RowMask mask(kMaxBlockRows);
    KeepInSet(positions.data(), kMaxBlockRows, set.data(), state.range(), mask.words());
  });
}

void DistinctInGroups(benchmark::State& state) {
  constexpr std::uint32_t kDigits = 1'000'000;
  MemoryBudget memory(std::size_t{1} << 30);
  DigitSets sets(kDigits, memory);
  sets.GrowTo(state.range());
  const std::vector<std::uint32_t> slots = RandomNumbers(state.range());
  const std::vector<std::uint32_t> digits = RandomNumbers(kDigits);
  Measure(state, [&] { sets.Insert(slots, digits); });
}

BENCHMARK(UnpackBits)->Arg(1)->Arg(7)->Arg(20);
BENCHMARK(CompareBits)->Arg(1)->Arg(7)->Arg(20);
BENCHMARK(GatherOneIn)->Arg(2)->Arg(5)->Arg(10)->Arg(20)->Arg(100);
BENCHMARK(TestSetOfSize)->Arg(20)->Arg(500)->Arg(20'000)->Arg(1'000'000);
BENCHMARK(DistinctInGroups)->Arg(1)->Arg(40)->Arg(10'000);

}  // namespace
}  // namespace orrery::scan
