#include <algorithm>
#include <optional>
#include <vector>

#include "engine/scan/star_query.h"
#include "engine/scan/star_scan.h"
#include "engine/scan/top_rows.h"

namespace orrery::scan {
namespace {

/// Few, so that a LIMIT or a slow reader stops the scan early.
constexpr std::size_t kPiecesPerMorsel = 4;

class StarListing final : public BlockListing {
 public:
  StarListing(StarQuery query, Layout columns, const TaskContext& context,
              const std::optional<GroupPruning::Top>& top)
      : scan_(std::move(query), context), columns_(std::move(columns)) {
    if (top && top->count > 0 && std::ranges::count(columns_, top->key.id) > 0) {
      const ColumnPlace place = scan_.star().place(top->key.id);
      if (TopRows::Takes(scan_.star().rows(place.table).TypeOf(place.column))) {
        top_.emplace(scan_.star(), *top);
      }
    }
  }

  [[nodiscard]] const Layout& layout() const override { return columns_; }

  std::size_t Open() override {
    scan_.Open();
    pieces_ = scan_.extent().pieces();
    if (top_) {
      top_->Order(pieces_);
    }
    return (pieces_.size() + kPiecesPerMorsel - 1) / kPiecesPerMorsel;
  }

  void Produce(std::size_t morsel, std::size_t worker, const BatchSink& sink) override {
    const auto pieces = std::span(pieces_).subspan(morsel * kPiecesPerMorsel);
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
    if (top_ && top_->RulesOut(piece)) {
      return;
    }
    scan_.Scan(piece, worker, [&](Frame& frame) {
      if (!top_ || top_->Narrow(frame)) {
        sink(frame.Read(columns_));
      }
    });
  }

  StarScan scan_;
  const Layout columns_;
  std::optional<TopRows> top_;
  std::vector<Piece> pieces_;
};

}  // namespace
}  // namespace orrery::scan

namespace orrery {

std::unique_ptr<BlockListing> MakeStarListing(StarQuery query, Layout columns,
                                              const TaskContext& context,
                                              const std::optional<GroupPruning::Top>& top) {
  return std::make_unique<scan::StarListing>(std::move(query), std::move(columns), context, top);
}

}  // namespace orrery
