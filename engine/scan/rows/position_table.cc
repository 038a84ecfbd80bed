#include "engine/scan/rows/position_table.h"

#include <algorithm>
#include <atomic>
#include <cstring>

namespace orrery::scan {
namespace {

std::atomic<std::uint64_t> last_table_id = 0;

template <typename Visitor>
auto WithCellType(std::uint64_t radix, Visitor visit) {
  if (radix <= 1U << 8) {
    return visit(std::uint8_t{});
  }
  return radix <= 1U << 16 ? visit(std::uint16_t{}) : visit(std::uint32_t{});
}

}  // namespace

PositionTable::PositionTable(std::size_t size, std::uint64_t radix, MemoryBudget& memory,
                             std::string_view purpose)
    : id_(++last_table_id),
      size_(size),
      radix_(radix),
      bytes_(memory, purpose, size * WithCellType(radix, [](auto cell) { return sizeof(cell); })) {}

void PositionTable::Fill(std::uint32_t number) {
  WithCellType(radix_, [&]<typename Cell>(Cell) {
    std::fill_n(reinterpret_cast<Cell*>(bytes_.data()), size_, number);
  });
}

void PositionTable::Set(Rows positions, const std::uint32_t* numbers) {
  WithCellType(radix_, [&]<typename Cell>(Cell) {
    auto* cells = reinterpret_cast<Cell*>(bytes_.data());
    for (const std::uint32_t* number = numbers; const std::uint32_t position : positions) {
      cells[position] = *number++;
    }
  });
}

void PositionTable::Get(Rows positions, std::uint32_t* numbers) const {
  WithCellType(radix_, [this, positions, numbers]<typename Cell>(Cell) {
    const auto* cells = reinterpret_cast<const Cell*>(bytes_.data());
    const std::uint32_t* from = positions.data();
    const std::size_t count = positions.size();
    std::uint32_t* to = numbers;
    // Loads are the limit, so each brings two positions.
#pragma clang loop vectorize(disable) unroll_count(4)
    for (std::size_t row = 0; row < count / 2 * 2; row += 2) {
      std::uint64_t pair = 0;
      std::memcpy(&pair, from + row, sizeof(pair));
      to[row] = cells[static_cast<std::uint32_t>(pair)];
      to[row + 1] = cells[pair >> 32];
    }
    if (count % 2 != 0) {
      to[count - 1] = cells[from[count - 1]];
    }
  });
}

}  // namespace orrery::scan
