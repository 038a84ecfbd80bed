#include "engine/bind/bind_alter_table.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "engine/bind/alteration_guard.h"
#include "engine/bind/bind_constraint.h"
#include "engine/bind/bind_create_table.h"
#include "engine/bind/bind_definition.h"
#include "engine/bind/bind_foreign_key.h"
#include "engine/bind/catalog_names.h"
#include "engine/bind/column_defaults.h"
#include "engine/bind/constraint_formulas.h"
#include "engine/bind/table_options.h"
#include "engine/bind/type_change.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"
#include "proto/types/sql_states.h"
#include "storage/catalog/constraint_names.h"
#include "storage/catalog/definition_edits.h"

namespace orrery::binder {
namespace {

Dependents DependentsOf(bool cascade) { return cascade ? Dependents::kDrop : Dependents::kRefuse; }

/// The key that keeps the column from being dropped, or nothing.
std::string_view KeyThatNeeds(const TableDefinition& table, std::size_t column) {
  const auto has_it = [&](std::size_t key) {
    return std::ranges::count(table.foreign_keys[key].columns, column) > 0;
  };
  if (std::ranges::count(table.primary_key, column) > 0) {
    return "primary key";
  }
  if (std::ranges::count(table.sort_key, column) > 0) {
    return "sort key";
  }
  if (table.parent_key && has_it(*table.parent_key)) {
    return "key to the parent";
  }
  const bool is_time = std::ranges::any_of(table.foreign_keys, [&](const ForeignKey& key) {
    return key.time_column == column || (key.header_time && has_it(key.header_time->key));
  });
  return is_time || table.time_key == column ? "time key" : "";
}

/// Edits a copy of the definition. As in PostgreSQL, the actions take effect by their kind, and not
/// in written order: first what is dropped, then types, then what is added.
class TableAlterer {
 public:
  TableAlterer(Binding& binding, const Table& table, const ast::AlterTable& syntax)
      : binding_(binding),
        stored_(table),
        syntax_(syntax),
        statement_{.alteration = {DeclaredForm(table.definition())}},
        table_(statement_.alteration.wanted),
        guard_(binding.context, table.definition(), statement_) {}

  Statement Bind() && {
    ForEach(&TableAlterer::RenameColumn);
    ForEach(&TableAlterer::RenameConstraint);
    ForEach(&TableAlterer::DropConstraint);
    ForEach(&TableAlterer::ResetOption);
    ForEach(&TableAlterer::DropColumn);
    ForEach(&TableAlterer::DropDefault);
    ForEach(&TableAlterer::ChangeType);
    ForEach(&TableAlterer::AddColumn);
    ForEach(&TableAlterer::SetDefault);
    ForEach(&TableAlterer::DropNotNull);
    ForEach(&TableAlterer::SetNotNull);
    ForEach(&TableAlterer::NoteConstraints);
    AddKeysAndOptions();
    AddOtherConstraints();
    if (skipped_count_ == syntax_.changes.size()) {
      return SkippedStatement{"ALTER TABLE"};
    }
    CheckWhole();
    return std::move(statement_);
  }

 private:
  template <typename Change>
  void ForEach(void (TableAlterer::*apply)(const Change&)) {
    for (const auto& change : syntax_.changes) {
      if (const auto* one = std::get_if<Change>(&change)) {
        (this->*apply)(*one);
      }
    }
  }

  void Skip(const std::string& reason) {
    binding_.context.Notify(reason);
    ++skipped_count_;
  }

  ColumnDefinition& ColumnNamed(const ast::Name& name) {
    return table_.columns[ColumnNumber(table_, name)];
  }

  void RenameColumn(const ast::RenameColumn& change) {
    ColumnDefinition& column = ColumnNamed(change.name);
    if (!SameName(column.name, change.new_name.text) && table_.FindColumn(change.new_name.text)) {
      FailAt(change.new_name.position, sqlstate::kDuplicateColumn,
             "Table \"{}\" already has a column \"{}\".", table_.name, change.new_name.text);
    }
    for (TableConstraint& constraint : table_.constraints) {
      constraint.RenameColumn(column.name, change.new_name.text);
    }
    column.name = change.new_name.text;
  }

  [[nodiscard]] std::optional<std::size_t> FindForeignKey(const ast::Name& name) const {
    const auto found = std::ranges::find_if(
        table_.foreign_keys, [&](const ForeignKey& key) { return SameName(key.name, name.text); });
    return found == table_.foreign_keys.end()
               ? std::nullopt
               : std::optional<std::size_t>(found - table_.foreign_keys.begin());
  }

  /// A CHECK or a UNIQUE. An index is neither.
  [[nodiscard]] std::optional<std::size_t> FindConstraint(const ast::Name& name) const {
    const TableConstraint* found = table_.FindConstraint(name.text);
    return found == nullptr || found->is_index()
               ? std::nullopt
               : std::optional<std::size_t>(found - table_.constraints.data());
  }

  [[noreturn]] void FailOnUnknownConstraint(const ast::Name& name) const {
    if (table_.FindConstraint(name.text) != nullptr) {
      FailAt(name.position, ErrorCode::kNotFound, "\"{}\" is an index. Use DROP INDEX.", name.text);
    }
    const std::vector<std::string> names = ConstraintNames(table_);
    FailAt(name.position, ErrorCode::kNotFound, "Table \"{}\" has no constraint \"{}\".{}",
           table_.name, name.text, Suggestion(name.text, names));
  }

  void RenameConstraint(const ast::RenameConstraint& change) {
    if (SameName(table_.primary_key_name, change.name.text)) {
      table_.primary_key_name = change.new_name.text;
    } else if (const std::optional<std::size_t> key = FindForeignKey(change.name)) {
      table_.foreign_keys[*key].name = change.new_name.text;
    } else if (const std::optional<std::size_t> constraint = FindConstraint(change.name)) {
      table_.constraints[*constraint].name = change.new_name.text;
    } else {
      FailOnUnknownConstraint(change.name);
    }
  }

  void DropConstraint(const ast::DropConstraint& change) {
    const ast::Name& name = change.name;
    if (SameName(table_.primary_key_name, name.text)) {
      guard_.DropPrimaryKey(name.position, DependentsOf(change.cascade));
    } else if (const std::optional<std::size_t> key = FindForeignKey(name)) {
      guard_.DropForeignKey(*key, name.position, DependentsOf(change.cascade));
    } else if (const std::optional<std::size_t> constraint = FindConstraint(name)) {
      table_.constraints.erase(table_.constraints.begin() + *constraint);
    } else if (change.if_exists) {
      Skip(fmt::format("There is no constraint \"{}\".", name.text));
    } else {
      FailOnUnknownConstraint(name);
    }
    changes_keys_ = true;
  }

  /// Also for SET, which frees the old sort key's columns to be dropped.
  void ResetOption(const ast::SetOption& change) {
    const std::vector<ast::TableOption> written = {{change.name, change.value.value_or("")}};
    const TableOptions option = SortOptions(written);
    if (option.retention != nullptr) {
      table_.retention.reset();
    } else if (option.time_key != nullptr) {
      table_.time_key.reset();
    } else if (option.parent != nullptr && !change.value) {
      Detach(table_);
    } else {
      table_.sort_key.clear();
    }
    if (change.value) {
      options_.push_back(written.front());
    }
    changes_keys_ |= option.retention == nullptr;
  }

  void DropColumn(const ast::DropColumn& change) {
    const ast::Name& name = change.name;
    if (change.if_exists && !table_.FindColumn(name.text)) {
      Skip(fmt::format("There is no column \"{}\".", name.text));
      return;
    }
    const std::size_t column = ColumnNumber(table_, name);
    guard_.ReleaseColumn(table_.columns[column], name, DependentsOf(change.cascade));
    if (const std::string_view key = KeyThatNeeds(table_, column); !key.empty()) {
      FailAt(name.position, ErrorCode::kUnsupported,
             "Cannot drop column \"{}\" of table \"{}\": it is part of the {}. Drop or change that "
             "key first, or in the same statement.",
             table_.columns[column].name, table_.name, key);
    }
    for (std::size_t key = table_.foreign_keys.size(); key-- > 0;) {
      if (std::ranges::count(table_.foreign_keys[key].columns, column) > 0) {
        guard_.DropForeignKey(key, name.position, DependentsOf(change.cascade));
      }
    }
    RemoveColumn(table_, column);
  }

  /// Also for SET DEFAULT, so that a change of type need not convert the old one.
  void DropDefault(const ast::SetDefault& change) {
    if (const std::optional<std::size_t> column = table_.FindColumn(change.column.text)) {
      binder::DropDefault(table_.columns[*column]);
    }
  }

  void ChangeType(const ast::ChangeType& change) {
    const std::size_t column = ColumnNumber(table_, change.column);
    if (!retyped_.insert(column).second) {
      Reject(change.column.position, "The type of column \"{}\" is changed twice.",
             change.column.text);
    }
    guard_.ReleaseColumn(table_.columns[column], change.column, Dependents::kRefuse);
    Convert(column, BindTypeChange(binding_, stored_, change, table_.columns[column]));
    changes_keys_ = true;
  }

  void AddColumn(const ast::AddColumn& change) {
    const ast::Name& name = change.column.name;
    if (change.if_not_exists && table_.FindColumn(name.text)) {
      Skip(fmt::format("Column \"{}\" already exists.", name.text));
      return;
    }
    table_.columns.push_back(BindNewColumn(binding_, table_, change.column));
    Convert(table_.columns.size() - 1, FillNewColumn(binding_, name, table_.columns.back()));
    NoteConstraints(change.constraints);
  }

  void Convert(std::size_t column, std::optional<ColumnConversion> conversion) {
    if (conversion) {
      conversion->column = column;
      statement_.alteration.conversions.push_back(std::move(*conversion));
    }
  }

  void SetDefault(const ast::SetDefault& change) {
    ColumnDefinition& column = ColumnNamed(change.column);
    if (change.value) {
      binder::SetDefault(binding_, *change.value, column);
    } else {
      DropDefault(change);
    }
  }

  void DropNotNull(const ast::SetNotNull& change) {
    if (change.not_null) {
      return;
    }
    const std::size_t column = ColumnNumber(table_, change.column);
    const bool is_in_parent_key =
        table_.parent_key &&
        std::ranges::count(table_.foreign_keys[*table_.parent_key].columns, column) > 0;
    if (is_in_parent_key || column == table_.time_key ||
        std::ranges::count(table_.primary_key, column) > 0) {
      Reject(change.column.position, "Column \"{}\" is part of the {}, so it cannot hold NULL.",
             change.column.text, KeyThatNeeds(table_, column));
    }
    table_.columns[column].not_null = false;
  }

  void SetNotNull(const ast::SetNotNull& change) {
    ColumnNamed(change.column).not_null |= change.not_null;
  }

  void NoteConstraints(const ast::AddConstraints& change) { added_.push_back(&change.elements); }

  void AddKeysAndOptions() {
    const Snapshot& snapshot = binding_.snapshot();
    const TableOptions options = SortOptions(options_);
    std::vector<ast::ForeignKey> foreign_keys;
    for (const ast::TableElements* elements : added_) {
      SetPrimaryKey(*elements, table_);
      foreign_keys.insert(foreign_keys.end(), elements->foreign_keys.begin(),
                          elements->foreign_keys.end());
      changes_keys_ |= !elements->primary_key.empty() || !foreign_keys.empty();
    }
    if (options.sort_key != nullptr) {
      table_.sort_key = ColumnNumbers(table_, ListedNames(*options.sort_key));
    } else if (options.time_key != nullptr) {
      SetTimeKey(table_, *options.time_key);
    }
    if (options.retention != nullptr) {
      table_.retention = BindRetention(options.retention->value, options.retention->name.position);
    }
    const TableDefinition* parent = nullptr;
    if (options.parent != nullptr) {
      parent = &FindParent(binding_.context, foreign_keys, *options.parent);
    } else if (table_.parent_key) {
      parent = &snapshot.table(table_.foreign_keys[*table_.parent_key].target).definition();
    }
    BindForeignKeys(binding_.context, foreign_keys, parent != nullptr ? parent->id : kNoTable,
                    table_);
    if (options.parent != nullptr) {
      if (parent->id >= table_.id) {
        Refuse(options.parent->name.position, "A parent that was created after its attached table",
               "Create the attached table anew, and fill it with INSERT ... SELECT.");
      }
      SetParent(table_, *parent, options.parent->name);
    }
    CheckCascades(foreign_keys, table_);
  }

  /// Adds CHECK and UNIQUE, and lists all that the rows are not known to keep.
  void AddOtherConstraints() {
    const std::size_t first_new = table_.constraints.size();
    std::vector<ast::Constraint> written;
    for (const ast::TableElements* elements : added_) {
      written.insert(written.end(), elements->constraints.begin(), elements->constraints.end());
    }
    AddConstraints(binding_, written, table_);
    // What is unique among versions depends on their keys and times.
    const bool moves_versions = changes_keys_ && (table_.time_key || stored_.definition().time_key);
    for (std::size_t index = 0; index < table_.constraints.size(); ++index) {
      const TableConstraint& constraint = table_.constraints[index];
      const bool is_retyped = std::ranges::any_of(retyped_, [&](std::size_t column) {
        return constraint.Reads(table_.columns[column].name);
      });
      if (is_retyped && constraint.kind != ConstraintKind::kIndex) {
        CheckStillBinds(constraint);
      }
      if (index >= first_new || is_retyped || (moves_versions && constraint.is_unique())) {
        statement_.alteration.constraints_to_check.insert(constraint.name);
      }
    }
  }

  void CheckStillBinds(const TableConstraint& constraint) const {
    try {
      static_cast<void>(BindConstraint(table_, constraint, binding_.context));
    } catch (const Error& error) {
      FailAt(syntax_.table.name.position, error.kind(),
             "\"{}\" does not fit the new type. Drop it first. {}", constraint.name, error.what());
    }
  }

  void CheckWhole() {
    const ast::Name& name = syntax_.table.name;
    if (table_.columns.empty()) {
      FailAt(name.position, ErrorCode::kUnsupported, "Cannot drop the only column of table \"{}\".",
             table_.name);
    }
    if (table_.time_key && (table_.primary_key.empty() || !table_.sort_key.empty())) {
      Reject(name.position,
             "A versioned dimension needs a primary key, and has no sort_key. To make each version "
             "of \"{}\" a plain row, add RESET (time_key).",
             table_.name);
    }
    if (table_.parent_key && !table_.sort_key.empty()) {
      Reject(name.position,
             "\"{}\" is stored in its parent's order. To sort it otherwise, add RESET (parent).",
             table_.name);
    }
    if (table_.time_key && !stored_.definition().time_key) {
      for (const char* suffix : {"_current", "_history"}) {
        CheckNewName(binding_.snapshot(), {table_.schema, table_.name + suffix}, name.position,
                     false);
      }
    }
    if (changes_keys_) {
      guard_.CheckKeyTypes(name.position);
      guard_.ListViewsToCheck();
    }
  }

  Binding& binding_;
  const Table& stored_;
  const ast::AlterTable& syntax_;
  AlterTableStatement statement_;
  TableDefinition& table_;
  AlterationGuard guard_;
  std::set<std::size_t> retyped_;
  std::vector<const ast::TableElements*> added_;
  std::vector<ast::TableOption> options_;
  std::size_t skipped_count_ = 0;
  bool changes_keys_ = false;
};

}  // namespace

Statement BindAlterTable(Binding& binding, const ast::AlterTable& syntax) {
  const Snapshot& snapshot = binding.snapshot();
  const ast::Name& name = syntax.table.name;
  if (syntax.names_view || FindView(binding.context, syntax.table) != nullptr) {
    return BindAlterView(binding.context, syntax);
  }
  if (syntax.if_exists && FindStoredTable(binding.context, syntax.table) == nullptr) {
    return SkippedStatement{"ALTER TABLE", fmt::format("There is no table \"{}\".", name.text)};
  }
  const Table& table = StoredTable(binding.context, syntax.table);
  const TableDefinition& definition = table.definition();
  if (const auto* rename = std::get_if<ast::RenameTable>(&syntax.changes.front())) {
    if (!SameName(definition.name, rename->new_name.text)) {
      CheckNewName(snapshot, {definition.schema, rename->new_name.text}, rename->new_name.position,
                   definition.time_key.has_value());
    }
    return RenameTableStatement{definition.id, rename->new_name.text};
  }
  return TableAlterer(binding, table, syntax).Bind();
}

}  // namespace orrery::binder
