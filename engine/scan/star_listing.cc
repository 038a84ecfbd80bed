#include <algorithm>

#include "engine/scan/star_query.h"
#include "engine/scan/star_scan.h"

namespace orrery::scan {
namespace {

/// Few, so that a LIMIT or a slow reader stops the scan early.
constexpr std::size_t kPiecesPerMorsel = 4;

class StarListing final : public BlockListing {
 public:
  StarListing(StarQuery query, Layout columns, const TaskContext& context)
      : scan_(std::move(query), context), columns_(std::move(columns)) {}

  [[nodiscard]] const Layout& layout() const override { return columns_; }

  std::size_t Open() override {
    scan_.Open();
    return (scan_.extent().pieces().size() + kPiecesPerMorsel - 1) / kPiecesPerMorsel;
  }

  void Produce(std::size_t morsel, std::size_t worker, const BatchSink& sink) override {
    const auto pieces = std::span(scan_.extent().pieces()).subspan(morsel * kPiecesPerMorsel);
    for (const Piece& piece : pieces.first(std::min(kPiecesPerMorsel, pieces.size()))) {
      List(piece, worker, sink);
    }
  }

  void ProduceBlock(std::size_t segment, std::size_t block, std::size_t worker,
                    const BatchSink& sink) override {
    const TableRows& root = scan_.star().rows(0);
    const Piece& piece = root.BlocksOf(*root.table().segments()[segment])[block];
    if (scan_.extent().Has(piece)) {
      List(piece, worker, sink);
    }
  }

  [[nodiscard]] ExplainNode Explain(const ColumnNamer& name) const override {
    return scan_.Explain(name);
  }

 private:
  void List(const Piece& piece, std::size_t worker, const BatchSink& sink) {
    scan_.Scan(piece, worker, [&](Frame& frame) { sink(frame.Read(columns_)); });
  }

  StarScan scan_;
  const Layout columns_;
};

}  // namespace
}  // namespace orrery::scan

namespace orrery {

std::unique_ptr<BlockListing> MakeStarListing(StarQuery query, Layout columns,
                                              const TaskContext& context) {
  return std::make_unique<scan::StarListing>(std::move(query), std::move(columns), context);
}

}  // namespace orrery
