#include "engine/bind/inherited_keys.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "engine/bind/bind_foreign_key.h"
#include "engine/bind/key_trace.h"

namespace orrery::binder {
namespace {

class KeyInheritor {
 public:
  KeyInheritor(const Binding& binding, const BoundQuery& query)
      : binding_(binding),
        query_(query),
        trace_(binding, [](const ScanNode&, const ForeignKey&) { return true; }) {}

  std::vector<ForeignKey> Run(bool is_temporary) && {
    for (const CarriedKey& carried : trace_.KeysOf(*query_.plan)) {
      ForeignKey key{.target = carried.key->target};
      if (binding_.snapshot().table(key.target).definition().is_temporary() != is_temporary) {
        continue;
      }
      const auto choices = KeyColumns(carried.parts, key.target);
      if (choices.empty() || (carried.key->has_time() && !FindTime(carried, key))) {
        continue;
      }
      for (const std::vector<std::size_t>& columns : choices) {
        key.columns = columns;
        Add(key);
      }
    }
    return std::move(keys_);
  }

 private:
  /// The query's columns that are the value itself, and not merely equal to it.
  [[nodiscard]] std::vector<std::size_t> ColumnsHolding(const Holders& value) const {
    const Holders holders = trace_.equal().AllHolders(value, EqualColumns::Follow::kExact);
    std::vector<std::size_t> columns;
    for (std::size_t column = 0; column < query_.columns.size(); ++column) {
      const auto found = holders.find(query_.columns[column].id);
      if (found != holders.end() && found->second == 0) {
        columns.push_back(column);
      }
    }
    return columns;
  }

  /// One list of columns for each copy of the key's first part.
  [[nodiscard]] std::vector<std::vector<std::size_t>> KeyColumns(const std::vector<Holders>& parts,
                                                                 TableId target) const {
    const TableDefinition& table = binding_.snapshot().table(target).definition();
    std::vector<std::vector<std::size_t>> choices;
    for (std::size_t part = 0; part < parts.size(); ++part) {
      std::vector<std::size_t> columns = ColumnsHolding(parts[part]);
      std::erase_if(columns, [&](std::size_t column) {
        return !CanReference(binding_.columns[query_.columns[column].id].type,
                             table.columns[table.primary_key[part]].type);
      });
      if (columns.empty()) {
        return {};
      }
      choices.resize(part == 0 ? columns.size() : choices.size());
      for (std::size_t choice = 0; choice < choices.size(); ++choice) {
        choices[choice].push_back(columns[part == 0 ? choice : 0]);
      }
    }
    return choices;
  }

  bool FindTime(const CarriedKey& carried, ForeignKey& key) {
    if (const std::vector<std::size_t> times = ColumnsHolding(carried.time); !times.empty()) {
      key.time_column = times.front();
    } else if (!carried.header_parts.empty()) {
      const TableId header = carried.header_key().target;
      if (const auto choices = KeyColumns(carried.header_parts, header); !choices.empty()) {
        key.header_time = {Add({choices.front(), header}), carried.key->header_time->column_id};
      }
    }
    return key.has_time();
  }

  /// Returns its position.
  std::size_t Add(const ForeignKey& key) {
    const auto same = std::ranges::find_if(keys_, [&](const ForeignKey& other) {
      return other.target == key.target && other.columns == key.columns &&
             other.time_column == key.time_column && other.has_time() == key.has_time();
    });
    const std::size_t position = same - keys_.begin();
    if (position == keys_.size()) {
      keys_.push_back(key);
    }
    return position;
  }

  const Binding& binding_;
  const BoundQuery& query_;
  KeyTrace trace_;
  std::vector<ForeignKey> keys_;
};

}  // namespace

std::vector<ForeignKey> InheritedKeys(const Binding& binding, const BoundQuery& query,
                                      bool is_temporary) {
  return KeyInheritor(binding, query).Run(is_temporary);
}

}  // namespace orrery::binder
