#include "engine/scan/rows/extent.h"

#include <algorithm>

namespace orrery::scan {
namespace {

/// Fewer rows are done before another thread would have woken.
constexpr std::uint64_t kRowsWorthSharing = 40'000;
constexpr std::size_t kMorselsPerWorker = 12;
constexpr std::size_t kMaxPiecesPerMorsel = 64;

}  // namespace

Extent::Extent(const Star& star, std::size_t root, std::shared_ptr<const PositionSet> rows)
    : star_(&star),
      root_(root),
      rows_(std::move(rows)),
      pieces_(star.rows(root).pieces()),
      joined_rows_(star.table_count()) {
  DropPieces([&](const Piece& piece) {
    return rows_ && rows_->Count(piece.first_row, piece.row_count) == 0;
  });
  if (rows_ && row_count_ > 0) {
    share_ = static_cast<double>(rows_->count()) / static_cast<double>(row_count_);
  }
}

bool Extent::Has(const Piece& piece) const {
  return std::ranges::binary_search(pieces_, piece.first_row, {}, &Piece::first_row);
}

void Extent::DropPieces(const std::function<bool(const Piece&)>& drop) {
  std::erase_if(pieces_, drop);
  row_count_ = 0;
  for (const Piece& piece : pieces_) {
    row_count_ += piece.row_count;
  }
}

void Extent::Visit(const Piece& piece, std::size_t worker, const FrameVisitor& visit) const {
  star_->context().cancellation.Check();
  Frame frame(*star_, root_, piece, worker);
  RowMask mask(frame.size());
  if (piece.is_block()) {
    mask.Subtract(piece.segment->deleted_bits(piece.block));
  }
  if (rows_) {
    rows_->Intersect(piece.first_row, mask);
  }
  visit(frame, mask);
}

void Extent::VisitAll(const FrameVisitor& visit) const {
  if (pieces_.empty()) {
    return;
  }
  const TaskContext& context = star_->context();
  const std::size_t per_morsel =
      row_count_ < kRowsWorthSharing
          ? pieces_.size()
          : std::clamp<std::size_t>(pieces_.size() / context.worker_count() / kMorselsPerWorker, 1,
                                    kMaxPiecesPerMorsel);
  context.ParallelFor((pieces_.size() + per_morsel - 1) / per_morsel,
                      [&](std::size_t morsel, std::size_t worker) {
                        const std::size_t end = std::min((morsel + 1) * per_morsel, pieces_.size());
                        for (std::size_t piece = morsel * per_morsel; piece < end; ++piece) {
                          Visit(pieces_[piece], worker, visit);
                        }
                      });
}

}  // namespace orrery::scan
