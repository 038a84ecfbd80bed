#include "engine/scan/filters/row_runs.h"

#include "engine/expression/analysis.h"
#include "engine/expression/evaluator.h"

namespace orrery::scan {

void DropUnsampledPieces(Extent& extent) {
  const Star& star = extent.star();
  for (const ExpressionPtr& filter : star.query().filters) {
    const Layout read = filter->kind == ExpressionKind::kCall ? ColumnsOf(*filter) : Layout();
    if (read.size() != 1 || star.place(read[0]) != ColumnPlace{extent.root(), ScanColumn::kRowId}) {
      continue;
    }
    const std::int64_t run = Resolution(*filter, read[0]);
    if (run == 1) {
      continue;
    }
    const Evaluator test(filter, read);
    extent.DropPieces([&](const Piece& piece) {
      const std::int64_t first = piece.first_row_id();
      Column ids(kBigIntType);
      for (std::int64_t id = first - first % run; id < first + piece.row_count; id += run) {
        ids.Append(id);
      }
      return test.Select({ids.size(), {ids}}).empty();
    });
  }
}

}  // namespace orrery::scan
