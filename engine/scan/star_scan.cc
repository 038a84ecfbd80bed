#include "engine/scan/star_scan.h"

#include <algorithm>
#include <utility>

#include "engine/scan/filters/row_runs.h"
#include "engine/scan/joins/attached_resolver.h"
#include "engine/scan/rows/root_rows.h"
#include "proto/types/error.h"

namespace orrery::scan {
namespace {

std::vector<Condition> ConditionsOf(const Star& star) {
  std::vector<Condition> conditions;
  if (star.rows(0).is_resident()) {
    conditions.push_back({.table = 0});
  }
  for (std::size_t table = 1; table < star.table_count(); ++table) {
    if (star.table(table).required && !IsJoinedByRuns(star, table)) {
      conditions.push_back({.table = table});
    }
  }
  for (const ExpressionPtr& filter : star.query().filters) {
    for (const ExpressionPtr& term : Conjuncts(filter)) {
      conditions.push_back({term});
    }
  }
  return conditions;
}

std::string TableText(const ScanNode& scan) {
  const std::string& name = scan.table->definition().name;
  return scan.alias.empty() || scan.alias == name ? name
                                                  : fmt::format("{} AS {}", name, scan.alias);
}

std::string JoinText(const Star& star, const StarTable& joined, const ColumnNamer& name) {
  const ScanNode& from = star.table(joined.parent).scan;
  const TableDefinition& definition = from.table->definition();
  std::string text = fmt::format("{} ({}) {} on ", joined.required ? "Join" : "Left join",
                                 JoinMethodName(joined.method), TableText(joined.scan));
  std::string_view separator;
  for (const std::size_t column : joined.key) {
    text += fmt::format("{}{}.{}", std::exchange(separator, ", "),
                        from.alias.empty() ? definition.name : from.alias,
                        definition.columns[column].name);
  }
  if (joined.time) {
    text += " at " + ExpressionText(*joined.time, name);
  }
  if (joined.condition) {
    text += " if " + ExpressionText(*joined.condition, name);
  }
  return text;
}

/// Empty if it reads none. A path, unlike a table's own column, has no id in storage.
std::string StoredPathsText(const Star& star, const ColumnNamer& name) {
  std::string text;
  for (const StarTable& table : star.query().tables) {
    const std::vector<ColumnDefinition>& columns = table.scan.table->definition().columns;
    for (const auto& [column, id] : table.scan.columns) {
      if (column < columns.size() && columns[column].id == 0) {
        text += (text.empty() ? "Read " : ", ") + name(id);
      }
    }
  }
  return text;
}

}  // namespace

void StarScan::Open() {
  const auto start = std::chrono::steady_clock::now();
  extent_.emplace(star_, 0, RootRows(star_));
  if (!star_.rows(0).is_resident()) {
    extent_->DropPieces([](const Piece& piece) { return !piece.is_block(); });
  }
  DropUnsampledPieces(*extent_);
  chain_.emplace(*extent_, ConditionsOf(star_));
  fold_time_ = std::chrono::steady_clock::now() - start;
}

void StarScan::Filter(Frame& frame, RowMask& mask, const Visitor& visit) {
  blocks_read_.fetch_add(1, std::memory_order_relaxed);
  if (chain_->Apply(frame, mask)) {
    rows_passed_.fetch_add(frame.size(), std::memory_order_relaxed);
    visit(frame);
  }
}

void StarScan::Scan(const Piece& piece, std::size_t worker, const Visitor& visit) {
  extent_->Visit(piece, worker, [&](Frame& frame, RowMask& mask) { Filter(frame, mask, visit); });
}

void StarScan::ScanPart(const Piece& piece, std::size_t first, std::size_t end, std::size_t worker,
                        const Visitor& visit) {
  extent_->Visit(piece, worker, [&](Frame& frame, RowMask& mask) {
    RowMask outside(piece.row_count);
    for (const std::size_t edge : {end, first}) {
      const RowMask before(edge);
      for (std::size_t word = 0; word < before.word_count(); ++word) {
        outside.words()[word] ^= before.words()[word];
      }
    }
    mask.Subtract(outside.words());
    Filter(frame, mask, visit);
  });
}

void StarScan::ScanAll(const Visitor& visit) {
  extent_->VisitAll([&](Frame& frame, RowMask& mask) { Filter(frame, mask, visit); });
}

std::string StarScan::Measurements() const {
  const TableRows& root = star_.rows(0);
  const std::size_t blocks = root.pieces().size() - (root.is_resident() ? 0 : 1);
  return fmt::format(" [blocks: {} read, {} skipped; {} rows passed; filters folded in {:.3f} ms]",
                     blocks_read_.load(), blocks - std::min<std::size_t>(blocks, blocks_read_),
                     rows_passed_.load(), fold_time_.count());
}

ExplainNode StarScan::Explain(const ColumnNamer& name) const {
  ExplainNode node{"Scan " + TableText(star_.table(0).scan) + (chain_ ? Measurements() : "")};
  for (std::size_t table = 1; table < star_.table_count(); ++table) {
    node.children.push_back({JoinText(star_, star_.table(table), name)});
  }
  if (std::string paths = StoredPathsText(star_, name); !paths.empty()) {
    node.children.push_back({std::move(paths)});
  }
  for (const ExpressionPtr& filter : star_.query().filters) {
    node.children.push_back({"Filter " + ExpressionText(*filter, name)});
  }
  return node;
}

}  // namespace orrery::scan
