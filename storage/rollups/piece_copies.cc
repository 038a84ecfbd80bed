#include "storage/rollups/piece_copies.h"

#include <algorithm>
#include <utility>

#include "storage/files/frames.h"

namespace orrery::rollup_storage {
namespace {

/// The share of the memory that the copies may take.
constexpr std::size_t kCopyMemoryDivisor = 4;
/// One that was used more lately stays, or pieces that do not all fit would be copied for each
/// query.
constexpr std::chrono::minutes kCopyProtectedTime(1);
/// For a piece that is read in place, whose pages may have come back from the disk.
constexpr std::chrono::seconds kPieceTrustTime(10);

class CopiedFile final : public MappedFile {
 public:
  CopiedFile(const FilePrefix& file, MemoryReservation reservation)
      : reservation_(std::move(reservation)),
        bytes_(std::make_unique_for_overwrite<char[]>(file.bytes)) {
    // What cannot be read shows as zeros, which fail the checksums.
    std::copy_n(MapPrefix(file)->bytes().data(), file.bytes, bytes_.get());
  }

  [[nodiscard]] std::string_view bytes() const override {
    return {bytes_.get(), reservation_.bytes()};
  }
  [[nodiscard]] bool has_failed() const override { return false; }

 private:
  MemoryReservation reservation_;
  std::unique_ptr<char[]> bytes_;
};

}  // namespace

void VerifyPieceRows(SegmentFile& rows, const TaskContext& context) {
  // The mapping outlasts the file.
  if (const FilePrefix& file = rows.summary().file; file.IsLost() || rows.has_shown_damage()) {
    FailDamaged(file.file->path(), "it is missing, cut short or changed");
  }
  rows.Verify(context);
}

SegmentFilePtr PieceCopies::Slot::TrustedRows(FileStamp stamp, Clock::time_point now) {
  const MutexLock lock(mutex_);
  if (rows_ && (stamp_ != stamp || now > trusted_until_ || rows_->has_shown_damage())) {
    rows_ = nullptr;
  }
  return rows_;
}

PieceCopies::PieceCopies(MemoryBudget& total)
    : memory_(
          total,
          {.cap = [&total] { return total.limit_bytes() / kCopyMemoryDivisor; },
           .give_way = [this](std::size_t bytes) { GiveWay(bytes, Clock::time_point::max()); }}) {}

SegmentFilePtr PieceCopies::Get(const std::shared_ptr<Slot>& slot, const SegmentFilePtr& rows,
                                const TaskContext& context) {
  const StoredFile& file = *rows->summary().file.file;
  const FileStamp stamp = file.files().Stamp(file.name()).value_or(FileStamp());
  const Clock::time_point now = Clock::now();
  slot->last_use_ = now;
  if (SegmentFilePtr trusted = slot->TrustedRows(stamp, now)) {
    return trusted;
  }
  const MutexLock filling(slot->filling_);
  if (SegmentFilePtr trusted = slot->TrustedRows(stamp, now)) {
    return trusted;
  }
  const SegmentFilePtr copy = Copy(*rows);
  VerifyPieceRows(copy ? *copy : *rows, context);
  if (copy && !std::exchange(slot->is_listed_, true)) {
    const MutexLock lock(mutex_);
    std::erase_if(slots_, [](const std::weak_ptr<Slot>& one) { return one.expired(); });
    slots_.push_back(slot);
  }
  const MutexLock lock(slot->mutex_);
  slot->stamp_ = stamp;
  slot->trusted_until_ = copy ? Clock::time_point::max() : Clock::now() + kPieceTrustTime;
  return slot->rows_ = copy ? copy : rows;
}

SegmentFilePtr PieceCopies::Copy(const SegmentFile& rows) {
  const FilePrefix& file = rows.summary().file;
  if (const std::size_t free = memory_.free_bytes();
      file.bytes > free && file.bytes <= memory_.limit_bytes()) {
    GiveWay(file.bytes - free, Clock::now() - kCopyProtectedTime);
  }
  MemoryReservation reservation(memory_, "A rollup");
  if (!reservation.TryResize(file.bytes)) {
    return nullptr;
  }
  auto copy = std::make_shared<SegmentFile>(
      rows.summary(), std::make_shared<CopiedFile>(file, std::move(reservation)));
  if (copy->checksum() != rows.checksum()) {
    FailDamaged(file.file->path(), "another file has taken its place");
  }
  return copy;
}

void PieceCopies::GiveWay(std::size_t bytes, Clock::time_point used_before) {
  std::vector<std::pair<Clock::time_point, std::shared_ptr<Slot>>> by_use;
  {
    const MutexLock lock(mutex_);
    for (const std::weak_ptr<Slot>& listed : slots_) {
      if (const std::shared_ptr<Slot> slot = listed.lock()) {
        by_use.emplace_back(slot->last_use_, slot);
      }
    }
  }
  std::ranges::sort(by_use);
  std::size_t freed = 0;
  for (const auto& [last_use, slot] : by_use) {
    const MutexLock lock(slot->mutex_);
    // Rows that are read in place have their piece as another owner.
    if (freed < bytes && last_use < used_before && slot->rows_.use_count() == 1) {
      freed += std::exchange(slot->rows_, nullptr)->summary().file.bytes;
    }
  }
}

}  // namespace orrery::rollup_storage
