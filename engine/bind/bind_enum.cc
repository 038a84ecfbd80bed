#include "engine/bind/bind_enum.h"

#include <algorithm>
#include <set>
#include <utility>
#include <variant>

#include "engine/bind/catalog_names.h"
#include "engine/bind/search_path.h"
#include "engine/bind/view_sources.h"
#include "engine/bind/view_text.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"
#include "engine/parse/type_names.h"
#include "proto/types/enum_type.h"
#include "proto/types/sql_states.h"

namespace orrery::binder {
namespace {

constexpr std::size_t kMaxLabelBytes = 255;
constexpr std::size_t kMaxLabels = 10'000;

struct PlacedEnum {
  std::string schema;
  Type type;

  [[nodiscard]] const EnumType& definition() const { return *type.labels.definition; }
  [[nodiscard]] SetEnum Changed(std::string name, std::vector<std::string> values) const {
    return {schema, definition().id(), std::move(name), std::move(values)};
  }
};

template <typename Test>
std::optional<PlacedEnum> FindEnumIn(const Snapshot& snapshot, std::string_view schema_name,
                                     Test is_wanted) {
  if (const SchemaDefinition* schema = snapshot.FindSchema(schema_name)) {
    for (const Type type : schema->enums) {
      if (is_wanted(*type.labels.definition)) {
        return PlacedEnum{schema->name, type};
      }
    }
  }
  return std::nullopt;
}

std::optional<PlacedEnum> EnumCalled(const Snapshot& snapshot, const QualifiedName& name) {
  return FindEnumIn(snapshot, name.schema,
                    [&](const EnumType& known) { return SameName(known.name(), name.name); });
}

std::optional<PlacedEnum> FindEnum(const BindContext& context, const ast::TableName& written) {
  const std::optional<QualifiedName> found = FindOnPath(
      context, written,
      [&](const QualifiedName& name) { return EnumCalled(*context.snapshot, name).has_value(); });
  return found ? EnumCalled(*context.snapshot, *found) : std::nullopt;
}

/// Labels are data, so a limited caller knows only the types of the columns that it may see.
bool MaySeeEnum(const BindContext& context, Type type) {
  const Rights& rights = context.rights;
  const auto is_shown_by = [&](const auto& relation, const auto& columns) {
    for (std::size_t place = 0; place < columns.size(); ++place) {
      if (columns[place].type.labels == type.labels && rights.MaySee(relation, place)) {
        return true;
      }
    }
    return false;
  };
  const auto is_in_table = [&](const Table* table) {
    return is_shown_by(table->definition(), table->definition().columns);
  };
  const auto is_in_view = [&](const ViewDefinition* view) {
    return rights.MaySee(*view) && is_shown_by(*view, ViewSchemaUnlessBroken(*view, context));
  };
  return !rights.is_limited() || std::ranges::any_of(context.snapshot->tables(), is_in_table) ||
         std::ranges::any_of(context.snapshot->views(), is_in_view);
}

PlacedEnum StoredEnum(const BindContext& context, const ast::TableName& written) {
  const std::optional<QualifiedName> found =
      FindOnPath(context, written, [&](const QualifiedName& name) {
        const std::optional<PlacedEnum> placed = EnumCalled(*context.snapshot, name);
        return placed && MaySeeEnum(context, placed->type);
      });
  if (found) {
    return *EnumCalled(*context.snapshot, *found);
  }
  std::vector<std::string> known;
  for (const SchemaDefinition* schema : context.snapshot->schemas()) {
    if (!context.rights.MaySee(*schema)) {
      continue;
    }
    for (const Type type : schema->enums) {
      const std::string name = type.ToString();
      if (!context.rights.is_limited()) {
        known.push_back(name);
      }
      if (SameName(name, written.name.text) && MaySeeEnum(context, type)) {
        FailAt(written.name.position, ErrorCode::kNotFound,
               R"(There is no type "{}". Did you mean {}.{}?)", AsWritten(written), schema->name,
               name);
      }
    }
  }
  parser::FailOnUnknownType({AsWritten(written), written.name.position}, std::move(known));
}

std::optional<PlacedEnum> EnumWithId(const Snapshot& snapshot, std::uint64_t id) {
  for (const SchemaDefinition* schema : snapshot.schemas()) {
    const auto has_id = [&](const EnumType& known) { return known.id() == id; };
    if (std::ranges::any_of(schema->enums,
                            [&](Type type) { return has_id(*type.labels.definition); })) {
      return FindEnumIn(snapshot, schema->name, has_id);
    }
  }
  return std::nullopt;
}

PlacedEnum RememberedEnum(const Binding& binding, std::uint64_t id, const ast::TableName& written) {
  std::optional<PlacedEnum> placed = EnumWithId(binding.snapshot(), id);
  if (!placed) {
    FailAt(written.name.position, ErrorCode::kNotFound, "The type \"{}\" has been dropped.",
           written.name.text);
  }
  if (ViewRespelling* respelling = ViewRespelling::Of(binding)) {
    const std::optional<PlacedEnum> today = FindEnum(binding.context, written);
    if (!today || today->definition().id() != id) {
      respelling->NoteType(written, {placed->schema, placed->definition().name()});
    }
  }
  return std::move(*placed);
}

void CheckLabel(const std::string& label, std::size_t count, std::size_t position) {
  if (label.size() > kMaxLabelBytes || count > kMaxLabels) {
    Reject(position, "An enum has at most {} labels, of at most {} bytes each.", kMaxLabels,
           kMaxLabelBytes);
  }
}

void CheckNewEnumName(const Snapshot& snapshot, const QualifiedName& name, std::size_t position) {
  if (parser::IsBuiltInType(name.name) || EnumCalled(snapshot, name)) {
    FailAt(position, ErrorCode::kAlreadyExists, "The type \"{}\" already exists.", name.name);
  }
}

void CheckTableLacksEnum(const Snapshot& snapshot, const TableDefinition& table, Type type,
                         std::size_t position) {
  const auto is_among = [&](const std::vector<SourceName>& enums) {
    return std::ranges::count(enums, type.labels.definition->id(), &SourceName::id) > 0;
  };
  // The lookup notes what the refusal rests on.
  const auto label = [&] { return snapshot.table(table.id).definition().qualified_name().Label(); };
  for (const ColumnDefinition& column : table.columns) {
    if (column.type.labels == type.labels) {
      FailAt(
          position, sqlstate::kDependentObjects,
          R"(Column "{}" of "{}" has the type "{}". Drop the column, or change its type, first.)",
          column.name, label(), type.ToString());
    }
    if (is_among(column.default_enums)) {
      FailAt(position, sqlstate::kDependentObjects,
             R"(The default of column "{}" of "{}" uses the type "{}". Drop the default first.)",
             column.name, label(), type.ToString());
    }
  }
  for (const TableConstraint& constraint : table.constraints) {
    if (is_among(constraint.enums)) {
      FailAt(position, sqlstate::kDependentObjects,
             R"(The {0} "{1}" of "{2}" uses the type "{3}". Drop the {0} first.)",
             constraint.is_index() ? "index" : "constraint", constraint.name, label(),
             type.ToString());
    }
  }
}

struct EnumChangeBinder {
  const BindContext& context;
  const Snapshot& snapshot = *context.snapshot;

  Statement operator()(const ast::CreateEnum& create) const {
    const std::size_t position = create.name.name.position;
    QualifiedName name = PlaceNew(context, create.name);
    if (IsTemporarySchema(name.schema)) {
      Refuse(position, "A temporary type");
    }
    CheckNewEnumName(snapshot, name, position);
    std::set<std::string_view> seen;
    for (const std::string& label : create.labels) {
      CheckLabel(label, create.labels.size(), position);
      if (!seen.insert(label).second) {
        Reject(position, "The label \"{}\" is listed twice.", label);
      }
    }
    return SchemaStatement{"CREATE TYPE", std::vector{SetEnum{name.schema, 0, name.name,
                                                              EnumType::ValuesFor(create.labels)}}};
  }

  Statement operator()(const ast::AddLabel& add) const {
    const std::size_t position = add.name.name.position;
    const PlacedEnum placed = StoredEnum(context, add.name);
    const EnumType& old = placed.definition();
    if (old.Find(add.label)) {
      const std::string reason =
          fmt::format(R"(The type "{}" already has the label "{}".)", old.name(), add.label);
      if (add.if_not_exists) {
        return SkippedStatement{"ALTER TYPE", reason};
      }
      FailAt(position, ErrorCode::kAlreadyExists, "{}", reason);
    }
    std::vector<std::string> values = old.values();
    CheckLabel(add.label, values.size() + 1, position);
    auto place = values.end();
    if (add.neighbour) {
      place = std::ranges::find(values, *add.neighbour, EnumType::LabelOf);
      if (place == values.end()) {
        FailAt(position, ErrorCode::kNotFound, R"(The type "{}" has no label "{}". It has {}.)",
               old.name(), *add.neighbour, old.SomeLabels());
      }
      place += add.is_after ? 1 : 0;
    }
    values.insert(place, EnumType::ValueBetween(place == values.begin() ? "" : *(place - 1),
                                                place == values.end() ? "" : *place, add.label));
    return SchemaStatement{"ALTER TYPE",
                           std::vector{placed.Changed(old.name(), std::move(values))}};
  }

  Statement operator()(const ast::RenameEnum& rename) const {
    const PlacedEnum placed = StoredEnum(context, rename.name);
    CheckNewEnumName(snapshot, {placed.schema, rename.new_name.text}, rename.new_name.position);
    return SchemaStatement{"ALTER TYPE", std::vector{placed.Changed(rename.new_name.text,
                                                                    placed.definition().values())}};
  }

  Statement operator()(const ast::DropEnums& drop) const {
    std::vector<SetEnum> changes;
    for (const ast::TableName& name : drop.names) {
      if (!drop.if_exists || FindEnum(context, name)) {
        const PlacedEnum placed = StoredEnum(context, name);
        CheckEnumsAreUnused(snapshot, {&placed.type, 1}, {}, name.name.position);
        changes.push_back(placed.Changed("", {}));
      }
    }
    if (changes.empty()) {
      return SkippedStatement{"DROP TYPE",
                              fmt::format("There is no type \"{}\".", AsWritten(drop.names[0]))};
    }
    return SchemaStatement{"DROP TYPE", std::move(changes)};
  }
};

}  // namespace

Type BindType(Binding& binding, Type type, const ast::Names& enum_name) {
  if (enum_name.empty()) {
    return type;
  }
  const ast::TableName written{enum_name.size() > 1 ? enum_name.front().text : "",
                               enum_name.back()};
  const std::optional<std::uint64_t> id = RememberedType(binding, written);
  type.labels = id ? RememberedEnum(binding, *id, written).type.labels
                   : StoredEnum(binding.context, written).type.labels;
  RememberType(binding, written, type.labels.definition->id());
  return type;
}

std::string EnumSqlName(const Snapshot& snapshot, Type type) {
  const EnumType& definition = *type.labels.definition;
  const std::optional<PlacedEnum> placed = EnumWithId(snapshot, definition.id());
  const bool needs_schema = placed && placed->schema != kDefaultSchema;
  return (needs_schema ? parser::QuoteUnlessPlain(placed->schema) + "." : "") +
         parser::QuoteUnlessPlain(definition.name());
}

Statement BindEnumChange(const BindContext& context, const ast::EnumChange& change) {
  return std::visit(EnumChangeBinder{context}, change);
}

void CheckEnumsAreUnused(const Snapshot& snapshot, std::span<const Type> enums,
                         const DropStatement& drop, std::size_t position) {
  for (const Type type : enums) {
    for (const Table* table : snapshot.tables()) {
      if (std::ranges::count(drop.tables, table->definition().id) == 0) {
        CheckTableLacksEnum(snapshot, table->definition(), type, position);
      }
    }
    for (const ViewDefinition* view : snapshot.views()) {
      if (std::ranges::count(view->sources, type.labels.definition->id(), &SourceName::id) > 0 &&
          std::ranges::count(drop.views, view->qualified_name()) == 0) {
        FailAt(position, sqlstate::kDependentObjects,
               R"(The view "{}" uses the type "{}". Drop the view first.)",
               view->qualified_name().Label(), type.ToString());
      }
    }
  }
}

}  // namespace orrery::binder
