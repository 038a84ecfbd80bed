#include "engine/plan/path_columns.h"

#include <algorithm>
#include <utility>

#include "engine/expression/analysis.h"
#include "engine/expression/builders.h"
#include "engine/expression/json_extraction.h"
#include "proto/types/error.h"
#include "storage/paths/table_with_paths.h"

namespace orrery::planning {
namespace {

/// As in ` -> 'device' ->> 'os'`.
std::string ArrowsText(const JsonKeys& keys, std::string_view last_arrow) {
  std::string text;
  for (const std::string& key : keys) {
    text += fmt::format(" {} {}", &key == &keys.back() ? last_arrow : "->",
                        ExpressionText(*MakeConstant(Value::Text(key)), {}));
  }
  return text;
}

/// A key at a time, which is what the paths of json mean where a key repeats.
Column ExtractKeys(const JsonKeys& keys, Column documents, Type type) {
  for (const std::string& key : keys) {
    documents =
        ExtractJson(documents, {{.key = key}}, &key == &keys.back() ? type : documents.type());
  }
  return documents;
}

}  // namespace

ExpressionPtr PathColumns::Text(const ScannedDocuments& documents, const JsonKeys& keys) {
  return AddPath(documents, keys, ArrowsText(keys, "->>"), [&](LocatedPath path) {
    return MakeCodedPath(std::move(path), kTextType, context_);
  });
}

ExpressionPtr PathColumns::Bytes(const ScannedDocuments& documents, const JsonKeys& keys) {
  return AddPath(documents, keys, ArrowsText(keys, "->"), [&](LocatedPath path) {
    return MakeCodedPath(std::move(path), kByteaType, context_);
  });
}

ExpressionPtr PathColumns::Number(const ScannedDocuments& documents, const JsonKeys& keys,
                                  Type wanted, Strings strings) {
  const bool takes_strings = strings == Strings::kMayBeNumbers;
  const std::string form = fmt::format("{} AS {}", ArrowsText(keys, takes_strings ? "->>" : "->"),
                                       wanted.is_exact_number() ? wanted.ToString() : "numeric");
  return AddPath(documents, keys, form, [&](LocatedPath path) {
    return takes_strings || HoldsOnlyNumbers(path)
               ? MakeNumberPath(std::move(path), Type{wanted.id, wanted.precision, wanted.scale},
                                context_)
               : nullptr;
  });
}

ExpressionPtr PathColumns::Presence(const ScannedDocuments& documents) {
  return Add(documents, " IS NOT NULL",
             [&] { return MakePresence(*documents.table, documents.column.column); });
}

bool PathColumns::AreObjects(const ScannedDocuments& documents) {
  return HoldsOnlyObjects(*documents.table, documents.column.column);
}

std::vector<std::shared_ptr<const Table>> PathColumns::tables() const {
  std::vector<std::shared_ptr<const Table>> tables;
  tables.reserve(tables_.size());
  for (const auto& [stored, table] : tables_) {
    tables.push_back(table);
  }
  return tables;
}

ExpressionPtr PathColumns::AddPath(const ScannedDocuments& documents, const JsonKeys& keys,
                                   const std::string& form, const PathMaker& make) {
  return Add(documents, form, [&] {
    std::optional<LocatedPath> path = LocatedPath::Of(*documents.table, documents.column.column,
                                                      keys, std::bind_front(ExtractKeys, keys));
    return path ? make(std::move(*path)) : nullptr;
  });
}

ExpressionPtr PathColumns::Add(const ScannedDocuments& documents, const std::string& form,
                               const Maker& make) {
  const auto [known, is_new] =
      positions_.try_emplace({documents.table, documents.column.column, form});
  std::optional<std::size_t>& position = known->second;
  try {
    context_.cancellation.Check();
    if (PathColumnPtr column = is_new ? make() : nullptr) {
      std::shared_ptr<TableWithPaths>& table = tables_[documents.table];
      if (!table) {
        table = std::make_shared<TableWithPaths>(*documents.table, context_.memory);
      }
      position = table->AddColumn(
          fmt::format("stored({}{})", table->definition().columns[documents.column.column].name,
                      form),
          std::move(column));
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kResourceExhausted) {
      throw;
    }
  }
  return position ? Expose(documents, form, *position) : nullptr;
}

ExpressionPtr PathColumns::Expose(const ScannedDocuments& documents, const std::string& form,
                                  std::size_t position) {
  ScanNode& scan = *documents.scan;
  scan.table = tables_.at(documents.table).get();
  const Type type = scan.table->definition().columns[position].type;
  auto scanned = std::ranges::find(scan.columns, position, &ScanColumn::column);
  if (scanned == scan.columns.end()) {
    const std::string name = fmt::format("stored({}{})", columns_[documents.column.id].name, form);
    scanned = scan.columns.insert(scanned, {position, columns_.Add(name, type)});
  }
  ExpressionPtr column = MakeColumn(scanned->id, type);
  for (ProjectNode* projection : documents.projections) {
    if (std::ranges::count(projection->columns, scanned->id, &NamedExpression::id) == 0) {
      projection->columns.push_back({scanned->id, column});
    }
  }
  return column;
}

}  // namespace orrery::planning
