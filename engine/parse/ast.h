#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/parse/session_command.h"
#include "engine/parse/transaction_control.h"
#include "proto/types/type.h"

/// The syntax that Orrery supports. Positions are byte offsets in the parsed text.
namespace orrery {
struct ConnectionCommand;
}  // namespace orrery

namespace orrery::ast {

/// As it was written, without quotes.
struct Name {
  std::string text;
  std::size_t position = 0;
};
using Names = std::vector<Name>;

struct Query;
struct CallClauses;
using QueryPtr = std::shared_ptr<const Query>;

enum class ExprKind {
  kNull,
  kBoolean,    ///< `text` is "true" or "false".
  kNumber,     ///< `text`.
  kString,     ///< `text`.
  kParameter,  ///< `number`, from 1.
  kColumn,     ///< `names`.
  kStar,       ///< `names` come before the star.
  kDefault,
  kOperator,  ///< `text`, on one argument or two.
  kAnd,
  kOr,
  kNot,
  kIsNull,
  kIsTruth,  ///< `text` is "true", "false" or "unknown".
  kDistinctFrom,
  kBetween,     ///< `text` is "symmetric" or empty.
  kAnyOf,       ///< The first argument against the others, or against `query`, by operator `text`.
  kAllOf,       ///< Likewise.
  kAnyElement,  ///< The first argument against the elements of the second, by operator `text`.
  kAllElements,
  kArray,       ///< Of the arguments, or of the rows of `query`.
  kSubscript,   ///< A value, and one or more subscripts.
  kSlice,       ///< An array, the first subscript and the last.
  kField,       ///< The field `text` of a record.
  kCase,        ///< Condition, result, ..., and the ELSE result.
  kSimpleCase,  ///< The operand, then value, result, ..., and the ELSE result.
  kCast,        ///< To `type`, or the enum `names`. For `INTERVAL '3' MONTH`, `text` is the unit.
  kTryCast,     ///< The same, but NULL where it fails.
  kCall,        ///< `text` is in lower case. `names` are those of the last arguments.
  kRow,
  kSubquery,  ///< Wherever there is a `query`, those that are written alike have one `number`.
  kExists,
  kGrouping,  ///< The function.
  kRollup,
  kCube,
  kGroupingSets,
};

struct Expr {
  ExprKind kind = ExprKind::kNull;
  std::size_t position = 0;
  std::string text;
  std::vector<Expr> arguments;
  Names names;
  std::size_t number = 0;
  Type type;
  QueryPtr query;
  /// Null for a plain call.
  std::shared_ptr<const CallClauses> clauses;
};

struct OrderItem {
  Expr value;
  bool descending = false;
  bool nulls_first = false;
};

struct FrameEdge {
  enum class Kind { kUnbounded, kPreceding, kCurrent, kFollowing };

  Kind kind = Kind::kUnbounded;
  std::optional<Expr> offset;
};

struct Frame {
  enum class Unit { kRows, kRange, kGroups };
  enum class Exclusion { kNone, kCurrentRow, kGroup, kTies };

  Unit unit = Unit::kRange;
  FrameEdge start;
  FrameEdge end;
  Exclusion exclusion = Exclusion::kNone;
};

struct Window {
  std::size_t position = 0;
  /// The entry of the WINDOW clause that this one builds on.
  std::optional<Name> base;
  std::vector<Expr> partition;
  std::vector<OrderItem> order;
  std::optional<Frame> frame;
};

struct CallClauses {
  bool star = false;
  bool distinct = false;
  bool within_group = false;
  std::vector<OrderItem> order;
  std::optional<Expr> filter;
  std::optional<Window> over;
};

struct TableName {
  /// Empty if none was written.
  std::string schema;
  Name name;
};

struct Alias {
  Name name;
  Names columns;
};

struct FromItem;

struct DerivedTable {
  QueryPtr query;
  bool lateral = false;
};

struct DeclaredColumn {
  Name name;
  Type type;
  Names enum_name;
};

struct TableCall {
  Expr call;
  /// For a function that gives records.
  std::vector<DeclaredColumn> columns;
};

/// Several calls give their rows side by side.
struct TableFunction {
  std::vector<TableCall> calls;
  bool with_ordinality = false;
};

struct Join {
  enum class Kind { kInner, kLeft, kRight, kFull };

  Kind kind = Kind::kInner;
  std::shared_ptr<const FromItem> left;
  std::shared_ptr<const FromItem> right;
  bool natural = false;
  Names using_columns;
  std::optional<Alias> using_alias;
  std::optional<Expr> condition;
};

struct TableSample {
  Name method;
  std::vector<Expr> arguments;
  std::optional<Expr> seed;
};

struct FromItem {
  std::size_t position = 0;
  std::variant<TableName, DerivedTable, TableFunction, Join> source;
  std::optional<Alias> alias;
  std::optional<TableSample> sample;
};

struct SelectItem {
  Expr value;
  std::optional<Name> alias;
};

struct NamedWindow {
  Name name;
  Window window;
};

struct Select {
  bool distinct = false;
  std::vector<Expr> distinct_on;
  std::vector<SelectItem> items;
  std::vector<FromItem> from;
  std::optional<Expr> where;
  /// `()` is a row of nothing.
  std::vector<Expr> group_by;
  bool distinct_grouping_sets = false;
  std::optional<Expr> having;
  std::vector<NamedWindow> windows;
};

struct Values {
  std::vector<std::vector<Expr>> rows;
};

struct SetOperation {
  enum class Kind { kUnion, kIntersect, kExcept };

  Kind kind = Kind::kUnion;
  bool all = false;
  QueryPtr left;
  QueryPtr right;
};

struct CommonTable {
  Alias alias;
  QueryPtr query;
};

struct With {
  std::vector<CommonTable> tables;
  bool recursive = false;
};

struct Query {
  std::size_t position = 0;
  With with;
  std::variant<Select, Values, SetOperation> body;
  std::vector<OrderItem> order;
  std::optional<Expr> limit;
  std::optional<Expr> offset;
  bool with_ties = false;
};

struct Explain {
  QueryPtr query;
  bool analyze = false;
};

struct ShowTables {};

struct ShowSetting {
  /// Or `all`.
  Name name;
};

struct Describe {
  QueryPtr query;
};

struct Default {
  Expr value;
  /// As it was written.
  std::string text;
};

struct ColumnDeclaration {
  Name name;
  Type type;
  bool not_null = false;
  std::optional<Default> default_value;
  /// If the type is an enum, which is left to the binder.
  Names enum_name;
};

struct ForeignKey {
  Names columns;
  TableName target;
  /// Empty for the target's primary key.
  Names target_columns;
  /// Where ON DELETE CASCADE was written.
  std::optional<std::size_t> cascade;
  /// Of the constraint, or empty.
  std::string name;
};

/// `LIKE table` among the columns of CREATE TABLE.
struct Like {
  TableName table;
  /// How many columns are declared before it.
  std::size_t place = 0;
  bool with_defaults = false;
  bool with_indexes = false;
  bool with_constraints = false;
  bool with_comments = false;
};

/// An expression over one row that a table's definition keeps.
struct Formula {
  Expr value;
  /// The text before, between and after its references to columns, which have these names.
  std::vector<std::string> pieces;
  std::vector<Names> references;
};

/// CHECK, UNIQUE, or what CREATE INDEX says.
struct Constraint {
  enum class Kind { kCheck, kUnique, kUniqueIndex, kIndex };

  Kind kind = Kind::kCheck;
  std::size_t position = 0;
  std::optional<Name> name;
  std::vector<Formula> key;
  Names included;
  std::optional<Formula> condition;
  bool nulls_are_equal = false;
};

/// What the parentheses of CREATE TABLE hold, with each column's keys moved out of it.
struct TableElements {
  std::vector<ColumnDeclaration> columns;
  Names primary_key;
  std::vector<ForeignKey> foreign_keys;
  std::vector<Constraint> constraints;
  std::string primary_key_name;
  std::vector<Like> likes;
};

struct TableOption {
  Name name;
  std::string value;
};

struct CreateTable {
  enum class OnCommit { kPreserveRows, kDeleteRows, kDrop };

  TableName table;
  bool if_not_exists = false;
  TableElements elements;
  std::vector<TableOption> options;
  /// The rest is for CREATE TABLE AS.
  QueryPtr query;
  Names column_names;
  bool with_no_data = false;
  std::optional<OnCommit> on_commit;
};

struct CreateView {
  TableName view;
  bool or_replace = false;
  Names column_names;
  QueryPtr query;
  std::string query_text;
  bool is_materialized = false;
  bool if_not_exists = false;
  bool with_no_data = false;
};

struct RefreshView {
  TableName view;
  bool with_no_data = false;
};

struct Drop {
  enum class Kind { kTable, kView, kMaterializedView, kAnyView };

  Kind kind = Kind::kTable;
  std::vector<TableName> names;
  bool if_exists = false;
  bool cascade = false;
};

/// Those of ADD CONSTRAINT, or of an added column. It has no columns.
struct AddConstraints {
  TableElements elements;
};
struct AddColumn {
  ColumnDeclaration column;
  bool if_not_exists = false;
  AddConstraints constraints;
};
struct DropColumn {
  Name name;
  bool if_exists = false;
  bool cascade = false;
};
struct ChangeType {
  Name column;
  Type type;
  /// USING.
  std::optional<Expr> value;
  Names enum_name;
};
struct SetNotNull {
  Name column;
  bool not_null = false;
};
struct SetDefault {
  Name column;
  /// None for DROP DEFAULT.
  std::optional<Default> value;
};
struct DropConstraint {
  Name name;
  bool if_exists = false;
  bool cascade = false;
};
struct RenameConstraint {
  Name name;
  Name new_name;
};
struct RenameColumn {
  Name name;
  Name new_name;
};
struct RenameTable {
  Name new_name;
};

struct SetOption {
  Name name;
  /// None for RESET.
  std::optional<std::string> value;
};

struct AlterTable {
  TableName table;
  bool if_exists = false;
  std::vector<
      std::variant<AddColumn, DropColumn, RenameColumn, RenameTable, SetOption, ChangeType,
                   SetNotNull, SetDefault, AddConstraints, DropConstraint, RenameConstraint>>
      changes;
  /// ALTER VIEW.
  bool names_view = false;
  bool says_materialized = false;
};

struct CreateIndex {
  TableName table;
  bool if_not_exists = false;
  Constraint index;
};

struct DropIndex {
  std::vector<TableName> names;
  bool if_exists = false;
};

/// ANALYZE or VACUUM.
struct Upkeep {
  struct Subject {
    TableName table;
    Names columns;
  };

  bool is_vacuum = false;
  std::vector<Subject> subjects;
};

struct CreateSchema {
  Name name;
  bool if_not_exists = false;
};
struct DropSchema {
  Names names;
  bool if_exists = false;
  bool cascade = false;
};
struct RenameSchema {
  Name name;
  Name new_name;
};
struct SetSchema {
  TableName member;
  Name schema;
  bool is_view = false;
  bool if_exists = false;
  bool says_materialized = false;
};
struct Comment {
  enum class Kind { kSchema, kTable, kView, kMaterializedView, kColumn };

  Kind kind = Kind::kSchema;
  TableName owner;
  Name column;
  /// Empty for NULL.
  std::string text;
};

struct CreateEnum {
  TableName name;
  std::vector<std::string> labels;
};
struct AddLabel {
  TableName name;
  std::string label;
  std::optional<std::string> neighbour;
  bool is_after = false;
  bool if_not_exists = false;
};
struct RenameEnum {
  TableName name;
  Name new_name;
};
struct DropEnums {
  std::vector<TableName> names;
  bool if_exists = false;
};
using EnumChange = std::variant<CreateEnum, AddLabel, RenameEnum, DropEnums>;

/// GRANT or REVOKE.
struct Grant {
  enum class Objects { kTables, kSchemas, kAllInSchemas };
  struct Privilege {
    /// `all` for ALL PRIVILEGES.
    Name name;
    Names columns;
  };

  bool is_revoke = false;
  std::vector<Privilege> privileges;
  Objects objects = Objects::kTables;
  /// A schema has only a `name`.
  std::vector<TableName> names;
  /// An empty name is the caller's own.
  Names grantees;
};

/// CREATE, ALTER or DROP POLICY.
struct PolicyChange {
  enum class Kind { kCreate, kAlter, kDrop };
  struct Condition {
    Expr value;
    /// As it was written.
    std::string text;
  };

  Kind kind = Kind::kCreate;
  Name name;
  TableName table;
  bool if_exists = false;
  bool is_restrictive = false;
  /// In lower case.
  std::string command = "all";
  Names grantees;
  std::optional<Condition> visible_rows;
  std::optional<Condition> new_rows;
  std::optional<Name> new_name;
};

/// ENABLE or DISABLE ROW LEVEL SECURITY.
struct SetRowSecurity {
  TableName table;
  bool if_exists = false;
  bool is_enabled = false;
};

using AccessChange = std::variant<Grant, PolicyChange, SetRowSecurity>;

using SchemaChange = std::variant<CreateSchema, DropSchema, RenameSchema, SetSchema, Comment,
                                  EnumChange, AccessChange, RefreshView>;

struct Truncate {
  std::vector<TableName> tables;
};

/// The table that a statement changes.
struct Target {
  TableName table;
  std::optional<Name> alias;
};

struct Assignment {
  Name column;
  Expr value;
  /// For one element of an array, or a part of jsonb.
  std::vector<Expr> subscripts;
};

struct OnConflict {
  std::size_t position = 0;
  /// These say which key is meant, if any do.
  std::optional<Name> constraint;
  std::vector<Expr> key;
  std::optional<Expr> key_condition;
  /// Empty for DO NOTHING.
  std::vector<Assignment> assignments;
  std::optional<Expr> where;
};

struct Insert {
  With with;
  Target target;
  Names columns;
  /// Null for DEFAULT VALUES.
  QueryPtr rows;
  std::optional<OnConflict> on_conflict;
  std::vector<SelectItem> returning;
};

struct Update {
  With with;
  Target target;
  std::vector<Assignment> assignments;
  std::vector<FromItem> from;
  std::optional<Expr> where;
  std::vector<SelectItem> returning;
};

struct Delete {
  With with;
  Target target;
  std::vector<FromItem> from;
  std::optional<Expr> where;
  std::vector<SelectItem> returning;
};

/// One WHEN of MERGE.
struct MergeClause {
  enum class Action { kNothing, kUpdate, kDelete, kInsert };

  std::size_t position = 0;
  bool matched = false;
  std::optional<Expr> condition;
  Action action = Action::kNothing;
  std::vector<Assignment> assignments;
  Names columns;
  /// Empty for DEFAULT VALUES.
  std::vector<Expr> values;
};

struct Merge {
  With with;
  Target target;
  FromItem source;
  Expr condition;
  std::vector<MergeClause> clauses;
};

struct Statement {
  std::variant<QueryPtr, Explain, ShowTables, Describe, CreateTable, CreateView, Drop, AlterTable,
               Truncate, Insert, Update, Delete, Merge, CreateIndex, DropIndex, Upkeep,
               TransactionControl, std::shared_ptr<const ConnectionCommand>, SchemaChange,
               SessionCommand, ShowSetting>
      body;
};

}  // namespace orrery::ast
