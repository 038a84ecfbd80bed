#include "engine/scan/rows/scratch.h"

#include <array>
#include <memory>
#include <vector>

namespace orrery::scan {
namespace {

struct alignas(64) Room {
  std::array<std::byte, (kMaxBlockRows + 64) * 8> bytes;
};

thread_local std::vector<std::unique_ptr<Room>> free_rooms;

}  // namespace

void* TakeScratch() {
  if (free_rooms.empty()) {
    return std::make_unique_for_overwrite<Room>().release();
  }
  Room* room = free_rooms.back().release();
  free_rooms.pop_back();
  return room;
}

void ReturnScratch(void* memory) { free_rooms.emplace_back(static_cast<Room*>(memory)); }

}  // namespace orrery::scan
