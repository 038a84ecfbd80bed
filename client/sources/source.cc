#include "client/sources/source.h"

namespace orrery::sources {

PieceReader Source::ReadSample(const std::vector<ColumnRequest>& requests, std::size_t row_count) {
  return [reader = Read(requests), row_count, rows = std::size_t{0}]() mutable -> PieceTask {
    const PieceTask task = rows < row_count ? reader() : PieceTask();
    if (!task) {
      return {};
    }
    // Decoding here makes the sample the same on every run.
    Piece piece = task();
    rows += piece.line_count;
    return [piece = std::move(piece)] { return piece; };
  };
}

}  // namespace orrery::sources
