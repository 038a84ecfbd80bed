#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "engine/bind/binding.h"
#include "engine/bind/equal_columns.h"

namespace orrery::binder {

/// A foreign key whose values reach the top of a plan. `CarryUp` makes the plan give its columns.
struct CarriedKey {
  /// Where it was declared; after a set operation, in the first input.
  ScanNode* scan = nullptr;
  const ForeignKey* key = nullptr;
  std::vector<Holders> parts;
  /// A key with a time has at least one of these: its time, or the key of the header that has it.
  Holders time;
  std::vector<Holders> header_parts;

  [[nodiscard]] KeyUse use() const { return {scan, key, Nearest(parts[0])}; }
  /// These require a key that takes its time from a header.
  [[nodiscard]] const ForeignKey& header_key() const;
  [[nodiscard]] const Table& header(const Snapshot& snapshot) const;
  [[nodiscard]] std::size_t header_time_column(const Snapshot& snapshot) const;
};

/// Follows foreign keys from their scans up a plan. A row that is still one row of its table has
/// all its keys, selected or not. A step that merges rows keeps a key if it keeps all its columns,
/// and its time.
class KeyTrace {
 public:
  using KeyFilter = std::function<bool(const ScanNode&, const ForeignKey&)>;

  KeyTrace(const Binding& binding, KeyFilter wanted)
      : binding_(binding), wanted_(std::move(wanted)) {}

  [[nodiscard]] std::vector<CarriedKey> KeysOf(Plan& plan);
  /// Of all the plans that it has traced.
  [[nodiscard]] const EqualColumns& equal() const { return equal_; }

 private:
  using Keys = std::vector<CarriedKey>;

  Keys Trace(Plan& step);
  Keys TraceScan(ScanNode& scan);
  /// Of such a view, which keeps only the keys that its columns show.
  Keys TraceView(Plan& step, const Layout& shown);
  Keys TraceJoin(Plan& step, const JoinNode& join);
  Keys TraceAggregate(Plan& step, const AggregateNode& node);
  Keys TraceSet(Plan& step, const SetNode& set);
  /// Takes the time from the header, if the plan has joined it.
  void FindJoinedHeader(CarriedKey& key) const;
  /// The keys that survive a step which merges rows, and gives only `outputs`.
  [[nodiscard]] Keys Narrowed(Keys keys, std::span<const NamedExpression> outputs) const;

  const Binding& binding_;
  KeyFilter wanted_;
  EqualColumns equal_;
  /// While it traces a view that a limited caller has named.
  bool is_in_view_ = false;
  std::multimap<TableId, const ScanNode*> scans_;
  /// Those that a left join matches by as many equalities as their key has columns, and no more.
  std::set<const ScanNode*> looked_up_;
};

}  // namespace orrery::binder
