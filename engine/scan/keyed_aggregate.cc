#include "engine/scan/keyed_aggregate.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "engine/scan/groups/group_pruner.h"

namespace orrery::scan {
namespace {

/// Some columns of a scan's rows, and then the rows' keys.
class KeyedListing final : public Operator {
 public:
  KeyedListing(StarScan& scan, const GroupKeys& keys, const Layout& columns, ColumnId key)
      : scan_(scan), keys_(keys), columns_(columns), layout_(columns) {
    layout_.push_back(key);
  }

  [[nodiscard]] const Layout& layout() const override { return layout_; }

  std::size_t Open() override { return PieceCount(scan_.extent().pieces().size(), kMorselPieces); }

  void Produce(std::size_t morsel, std::size_t worker, const BatchSink& sink) override {
    const auto pieces = std::span(scan_.extent().pieces()).subspan(morsel * kMorselPieces);
    for (const Piece& piece : pieces.first(std::min(kMorselPieces, pieces.size()))) {
      scan_.Scan(piece, worker, [&](Frame& frame) {
        Batch batch = frame.Read(columns_);
        batch.columns.push_back(KeysOf(frame));
        sink(std::move(batch));
      });
    }
  }

  [[nodiscard]] ExplainNode Explain(const ColumnNamer& name) const override {
    return scan_.Explain(name);
  }

 private:
  static constexpr std::size_t kMorselPieces = 4;

  [[nodiscard]] Column KeysOf(Frame& frame) const {
    const Scratch<std::uint64_t> keys;
    keys_.ComputeEach(frame, keys.data());
    Column column = Column::Uninitialized(kBigIntType, frame.size());
    std::ranges::copy(keys.first(frame.size()), column.mutable_values<std::int64_t>().begin());
    return column;
  }

  StarScan& scan_;
  const GroupKeys& keys_;
  const Layout columns_;
  Layout layout_;
};

Layout AggregateIds(const AggregateNode& node) {
  Layout ids;
  for (const NamedAggregate& named : node.aggregates) {
    ids.push_back(named.id);
  }
  return ids;
}

class KeyedAggregate final : public Operator {
 public:
  KeyedAggregate(StarScan& scan, const GroupKeys& keys, const AggregateNode& node,
                 const GroupPruning& pruning, GeneralAggregate general)
      : keys_(keys), pruner_(pruning, AggregateIds(node)), unread_(UnreadTypes(node, pruning)) {
    AggregateNode by_key{.aggregates = node.aggregates};
    for (std::size_t place = 0; place < node.groups.size(); ++place) {
      layout_.push_back(node.groups[place].id);
      (std::ranges::count(keys.left_out(), place) > 0 ? by_key.groups : keyed_groups_)
          .push_back(node.groups[place]);
    }
    std::ranges::copy(AggregateIds(node), std::back_inserter(layout_));
    auto listing = std::make_unique<KeyedListing>(scan, keys, ColumnsReadBy(by_key), key_id());
    by_key.groups.push_back({key_id(), MakeColumn(key_id(), kBigIntType)});
    by_key_ = general(std::move(listing), std::move(by_key), scan.star().context());
  }

  [[nodiscard]] const Layout& layout() const override { return layout_; }

  std::size_t Open() override { return by_key_->Open(); }

  void Produce(std::size_t morsel, std::size_t worker, const BatchSink& sink) override {
    by_key_->Produce(morsel, worker, [&](Batch groups) {
      // The pruner wants the aggregates first.
      const auto key_columns = std::ssize(keys_.left_out()) + 1;
      std::ranges::rotate(groups.columns, groups.columns.begin() + key_columns);
      groups = pruner_.Prune(std::move(groups));
      if (groups.row_count == 0) {
        return;
      }
      Batch labelled{groups.row_count,
                     keys_.Label(groups.columns.back().values<std::uint64_t>(), unread_)};
      const auto aggregates_end = groups.columns.end() - key_columns;
      for (auto value = aggregates_end; const std::size_t place : keys_.left_out()) {
        labelled.columns[place] = *value++;
      }
      labelled.columns.insert(labelled.columns.end(), groups.columns.begin(), aggregates_end);
      sink(std::move(labelled));
    });
  }

  [[nodiscard]] ExplainNode Explain(const ColumnNamer& name) const override {
    std::vector<std::string> keyed;
    keyed.reserve(keyed_groups_.size());
    for (const NamedExpression& group : keyed_groups_) {
      keyed.push_back(ExpressionText(*group.expression, name));
    }
    return by_key_->Explain([&](ColumnId id) {
      return id == key_id() ? fmt::format("packed key of ({})", fmt::join(keyed, ", ")) : name(id);
    });
  }

 private:
  /// Below the labels, the key goes by an id that no column of a plan has.
  static ColumnId key_id() { return static_cast<ColumnId>(~0U); }

  const GroupKeys& keys_;
  const GroupPruner pruner_;
  const std::vector<std::optional<Type>> unread_;
  std::vector<NamedExpression> keyed_groups_;
  Layout layout_;
  /// Gives the groups that were left out, the key, and the aggregates.
  OperatorPtr by_key_;
};

}  // namespace

OperatorPtr MakeKeyedAggregate(StarScan& scan, const GroupKeys& keys, const AggregateNode& node,
                               const GroupPruning& pruning, GeneralAggregate general) {
  return std::make_unique<KeyedAggregate>(scan, keys, node, pruning, general);
}

std::vector<std::optional<Type>> UnreadTypes(const AggregateNode& node,
                                             const GroupPruning& pruning) {
  std::vector<std::optional<Type>> types(node.groups.size());
  for (std::size_t place = 0; place < types.size(); ++place) {
    if (std::ranges::count(pruning.unread, node.groups[place].id) > 0) {
      types[place] = node.groups[place].expression->type;
    }
  }
  return types;
}

Layout ColumnsReadBy(const AggregateNode& node) {
  ExpressionList inputs;
  for (const NamedExpression& group : node.groups) {
    inputs.push_back(group.expression);
  }
  for (const auto& [id, aggregate] : node.aggregates) {
    inputs.insert(inputs.end(), aggregate.arguments.begin(), aggregate.arguments.end());
    if (aggregate.filter) {
      inputs.push_back(aggregate.filter);
    }
  }
  return ColumnsOfAll(inputs);
}

}  // namespace orrery::scan
