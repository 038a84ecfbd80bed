#include "client/cli/import/column_changes.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>

#include "client/cli/import/alteration.h"
#include "client/cli/import/remedy.h"
#include "client/cli/table_sql.h"

namespace orrery::cli {
namespace {

/// Whether `stored` would change or refuse values of `source`, as if that had been widened.
bool HasOutgrown(Type source, Type stored) {
  if (source.is_string()) {
    return stored.is_integer();
  }
  if (source.is_integer() && stored.is_integer()) {
    return source.id > stored.id;
  }
  if (source.id == TypeId::kNumeric && stored.is_exact_number()) {
    return source.scale > stored.scale ||
           (stored.id == TypeId::kNumeric &&
            source.precision - source.scale > stored.precision - stored.scale);
  }
  if (source.is_time() && stored.is_time()) {
    return source.id > stored.id ||
           (source.id == stored.id && source.dropped_digits < stored.dropped_digits);
  }
  return source == kDoubleType && stored == kRealType;
}

/// Whether text would compare and sort otherwise than the values of `source`.
bool NeedsOwnType(const sources::ResultColumn& source) {
  return source.enum_type || source.type == kIntervalType ||
         source.form == sources::TextForm::kMoney;
}

/// `printed` is money in any locale's form, with all the decimal places of `type`.
std::string AmountSql(const std::string& printed, Type type) {
  return fmt::format(
      "CAST(CASE WHEN {0} ~ '[-(]' THEN '-' ELSE '' END || regexp_replace({0}, '[^0-9]', '', 'g') "
      "|| 'e-{1}' AS {2})",
      printed, type.scale, type.ToString());
}

bool KeepsLabels(const Names& before, const Names& now) {
  auto next = now.begin();
  return std::ranges::all_of(before, [&](const std::string& label) {
    next = std::find(next, now.end(), label);
    return next != now.end();
  });
}

bool SameType(const ColumnDescription& left, const ColumnDescription& right) {
  const auto unquoted = [](const ColumnDescription& column) {
    return absl::StrReplaceAll(TypeSql(column), {{"\"", ""}});
  };
  return SameName(unquoted(left), unquoted(right));
}

class ColumnPlanner {
 public:
  ColumnPlanner(const ImportSession& session, const ImportCommand& command, ImportedEnums& enums,
                ImportedTable& table)
      : session_(session), command_(command), enums_(enums), table_(table), target_(table.target) {}

  ColumnChanges Plan() && {
    if (table_.record.definition) {
      FindDropped();
      FindPrimaryKey();
    }
    for (const sources::ResultColumn& column : table_.columns) {
      const ColumnDescription* stored = table_.TargetOf(column.name);
      if (stored != nullptr && !HasName(changes_.dropped, stored->name)) {
        if (HasNewType(column, *stored)) {
          Retype(*stored, WantedType(column, stored->name));
        }
      } else if (table_.record.definition && Recorded(column.name) == nullptr) {
        changes_.added.push_back(WantedType(column, column.name));
        table_.blank_columns.push_back(column.name);
      }
    }
    return std::move(changes_);
  }

 private:
  [[nodiscard]] const RecordedColumn* Recorded(const std::string& name) const {
    const std::vector<RecordedColumn>& columns = table_.record.definition->columns;
    const auto found =
        std::ranges::find_if(columns, [&](const auto& old) { return SameName(old.name, name); });
    return found == columns.end() ? nullptr : &*found;
  }

  [[nodiscard]] Remedy Discarding() const {
    return {ImportAgain(command_, {{"--discard", table_.label}})};
  }

  void FindDropped() {
    for (const RecordedColumn& old : table_.record.definition->columns) {
      const ColumnDescription* stored = table_.TargetOf(old.name);
      // Without its time key, the source gives snapshots.
      if (table_.FindColumn(old.name) != nullptr || stored == nullptr ||
          stored->name == target_.time_key) {
        continue;
      }
      if (table_.outlives_source() && !table_.discards &&
          session_.Count(fmt::format("{} WHERE {} IS NOT NULL", StoredRows(target_),
                                     QuoteName(stored->name))) > 0) {
        Stop(ErrorCode::kConflict,
             fmt::format("The source has dropped {0}.{1}, and {0} holds rows or versions that the "
                         "source lacks. Copy what you need of their {1}, and then discard it:",
                         table_.label, old.name),
             {Discarding()});
      }
      changes_.dropped.push_back(stored->name);
    }
  }

  /// A key that the user chose stays, as long as its columns do.
  void FindPrimaryKey() {
    const auto without_time = [&](Names key) {
      std::erase_if(key, [&](const std::string& name) { return SameName(name, target_.time_key); });
      return key;
    };
    const Names& old_key = table_.record.definition->primary_key;
    table_.is_redefined |= !SameNames(old_key, table_.keys.primary_key);
    Names key = without_time(table_.keys.primary_key);
    const bool loses_column = std::ranges::any_of(
        target_.primary_key, [&](const auto& name) { return HasName(changes_.dropped, name); });
    const bool was_followed =
        SameNames(table_.TargetsOf(without_time(old_key)), target_.primary_key);
    if (target_.primary_key.empty() ||
        (!loses_column && (!was_followed || SameNames(key, without_time(old_key))))) {
      return;
    }
    for (std::string& name : key) {
      const ColumnDescription* stored = table_.TargetOf(name);
      name = stored != nullptr ? stored->name : name;
    }
    if (key.empty() && !target_.time_key.empty()) {
      Stop(
          ErrorCode::kConflict,
          fmt::format("{} has lost its primary key, without which it can have no versions. Give it "
                      "one again, or drop the copy with its views, and leave out --time-key:",
                      table_.label),
          {SqlThenImport(command_, "DROP TABLE " + SqlName(target_) + " CASCADE")});
    }
    changes_.primary_key = std::move(key);
  }

  bool HasNewType(const sources::ResultColumn& column, const ColumnDescription& stored) {
    if (!table_.record.definition) {
      // The first release recorded no definitions, and had fewer types.
      return !table_.record.source.empty() && column.type &&
             ((!command_.round && HasOutgrown(*column.type, stored.type)) ||
              (stored.type == kTextType && stored.enum_sql.empty() && NeedsOwnType(column)));
    }
    const RecordedColumn* old = Recorded(column.name);
    if (old == nullptr) {
      return false;
    }
    const RecordedColumn now = RecordOf(column);
    const bool has_new_type = old->proposed_type != now.proposed_type ||
                              (!stored.enum_sql.empty() && !KeepsLabels(old->labels, now.labels));
    table_.is_redefined |= has_new_type || old->declared_type != now.declared_type ||
                           !KeepsLabels(old->labels, now.labels);
    return has_new_type;
  }

  [[nodiscard]] bool IsInPrimaryKey(const std::string& name) const {
    return HasName(changes_.primary_key.value_or(target_.primary_key), name);
  }

  ColumnDescription WantedType(const sources::ResultColumn& column, const std::string& name) {
    ColumnDescription wanted = enums_.Propose(table_, column);
    wanted.name = name;
    if (IsInPrimaryKey(name) && wanted.type.has_synonyms()) {
      wanted.type = kTextType;
    }
    return wanted;
  }

  /// Whether every stored value comes back from the new type.
  [[nodiscard]] bool IsLossless(const ColumnDescription& stored, const ColumnDescription& wanted,
                                const std::string& conversion) const {
    const Type from = stored.type.element();
    const Type to = wanted.type.element();
    // Only the source knows in which zone it converted.
    const bool needs_zone = (from.id == TypeId::kTimestampTz) != (to.id == TypeId::kTimestampTz) &&
                            (from.id != TypeId::kTimestampTz || to.is_time());
    const std::string name = QuoteName(stored.name);
    std::string differs = name + " IS NOT NULL";
    if (from.id == TypeId::kJson && to.id == TypeId::kJsonb) {
      // Only the spelling goes.
      differs += " AND " + conversion + " IS NULL";
    } else if (!needs_zone) {
      const std::string back = TryCastSql(session_, conversion, TypeSql(wanted), TypeSql(stored));
      differs = Comparable(name, stored) + " IS DISTINCT FROM " + Comparable(back, stored);
    }
    return session_.Count(StoredRows(target_) + " WHERE " + differs) == 0;
  }

  void Retype(const ColumnDescription& stored, ColumnDescription wanted) {
    if (SameType(stored, wanted)) {
      return;
    }
    table_.is_redefined = true;
    const std::string name = QuoteName(stored.name);
    const std::string type = TypeSql(wanted);
    const sources::ResultColumn* source = table_.FindColumn(stored.name);
    const bool holds_printed_money = !table_.record.definition && stored.type == kTextType &&
                                     source != nullptr && source->form == sources::TextForm::kMoney;
    std::string conversion = holds_printed_money
                                 ? AmountSql(name, wanted.type)
                                 : TryCastSql(session_, name, TypeSql(stored), type);
    if (!holds_printed_money && !IsLossless(stored, wanted, conversion)) {
      if (table_.outlives_source() && !table_.discards) {
        StopAtConversion(stored, wanted);
      }
      // What tells rows apart or dates them is kept as far as it goes.
      if (stored.name != target_.time_key && !IsInPrimaryKey(stored.name) &&
          !HasName(table_.TargetsOf(table_.RowKey()), stored.name)) {
        table_.blank_columns.push_back(stored.name);
        conversion = table_.outlives_source() ? "NULL::" + type : conversion;
      }
    }
    changes_.retyped.push_back({std::move(wanted), std::move(conversion)});
  }

  [[noreturn]] void StopAtConversion(const ColumnDescription& stored,
                                     const ColumnDescription& wanted) const {
    const std::string change = fmt::format(
        "{}.{} has gone from {} to {}, and {} holds rows or versions that the source "
        "lacks.",
        table_.label, stored.name, TypeSql(stored), TypeSql(wanted), table_.label);
    if (!stored.type.is_timestamp() || !wanted.type.is_timestamp()) {
      Stop(ErrorCode::kConflict,
           change +
               " Not all values convert. Convert them with ALTER TABLE ... USING, or discard "
               "those of the old rows:",
           {Discarding()});
    }
    const std::string& zone = session_.connection().query_options().time_zone;
    const std::string action =
        fmt::format("ALTER {0} TYPE {1} USING {0} AT TIME ZONE {2}", QuoteName(stored.name),
                    TypeSql(wanted), QuoteText(zone.empty() ? "UTC" : zone));
    Stop(ErrorCode::kConflict,
         change + " Convert their times in the zone that the source used, or discard them:",
         {SqlThenImport(command_, AlterTableSql(target_, {action})), Discarding()});
  }

  const ImportSession& session_;
  const ImportCommand& command_;
  ImportedEnums& enums_;
  ImportedTable& table_;
  const TableDescription& target_;
  ColumnChanges changes_;
};

/// The sort key without the columns that can no longer be in one.
Names RemainingSortKey(const TableDescription& target, const ColumnChanges& changes) {
  if (changes.primary_key && !changes.primary_key->empty() &&
      target.sort_key == target.primary_key) {
    return *changes.primary_key;
  }
  Names key = target.sort_key;
  std::erase_if(key, [&](const std::string& name) {
    return HasName(changes.dropped, name) ||
           std::ranges::any_of(changes.retyped, [&](const TypeChange& change) {
             const Type type = change.column.type;
             return change.column.name == name && (type.has_synonyms() || type.is_json());
           });
  });
  // A table with a primary key and no sort key would move into memory.
  return key.empty() && !target.sort_key.empty() ? changes.primary_key.value_or(target.primary_key)
                                                 : key;
}

Names ActionsOf(const ImportSession& session, const TableDescription& target,
                const ColumnChanges& changes) {
  Names actions;
  if (changes.primary_key) {
    actions = DropKeyActions(session, target, target.primary_key, /*is_foreign=*/false);
    for (const std::string& name : target.primary_key) {
      if (!HasName(*changes.primary_key, name) && !HasName(changes.dropped, name)) {
        actions.push_back(fmt::format("ALTER {} DROP NOT NULL", QuoteName(name)));
      }
    }
  }
  for (const std::string& name : changes.dropped) {
    actions.push_back("DROP COLUMN " + QuoteName(name));
  }
  for (const auto& [column, conversion] : changes.retyped) {
    actions.push_back(fmt::format("ALTER {} TYPE {} USING {}", QuoteName(column.name),
                                  TypeSql(column), conversion));
  }
  for (const ColumnDescription& column : changes.added) {
    actions.push_back(fmt::format("ADD COLUMN {} {}", QuoteName(column.name), TypeSql(column)));
  }
  if (changes.primary_key && !changes.primary_key->empty()) {
    actions.push_back(
        fmt::format("ADD PRIMARY KEY ({})", ForEachName(*changes.primary_key, "{0}")));
  }
  if (const Names key = RemainingSortKey(target, changes); key != target.sort_key) {
    actions.push_back(key.empty() ? "RESET (sort_key)"
                                  : "SET (sort_key = " + QuoteText(ForEachName(key, "{0}")) + ")");
  }
  return actions;
}

}  // namespace

bool ColumnChanges::Disturbs(const TableDescription& table, const std::string& column) const {
  return HasName(dropped, column) || std::ranges::any_of(retyped, [&](const TypeChange& change) {
           return SameName(change.column.name, column) &&
                  !(change.column.type.is_integer() &&
                    ColumnNamed(table, column)->type.is_integer());
         });
}

ColumnChanges PlanColumnChanges(const ImportSession& session, const ImportCommand& command,
                                ImportedEnums& enums, ImportedTable& table) {
  return ColumnPlanner(session, command, enums, table).Plan();
}

void ApplyColumnChanges(const ImportSession& session, const ImportCommand& command,
                        const ImportedTable& table, const ColumnChanges& changes) {
  const TableDescription& target = table.target;
  const Names actions = ActionsOf(session, target, changes);
  const bool changes_key =
      changes.primary_key || std::ranges::any_of(changes.retyped, [&](const TypeChange& change) {
        return HasName(target.primary_key, change.column.name) ||
               change.column.name == target.time_key;
      });
  if (changes_key) {
    const std::string sql = AlterTableSql(target, actions);
    const std::optional<Error> refusal = session.Try(sql);
    if (!refusal) {
      PrintStatement(sql);
      return;
    }
    if (refusal->code() == ErrorCode::kConstraint || refusal->code() == ErrorCode::kBadValue) {
      const bool may_be_archived = !table.watermark.empty() && table.deletes != Deletes::kMirror;
      if ((table.outlives_source() || may_be_archived) && !table.discards) {
        Stop(ErrorCode::kConflict,
             fmt::format("The key of {} has changed, and the stored rows do not fit it. {} To "
                         "replace them all, also those that the source no longer has:",
                         table.label, refusal->what()),
             {{ImportAgain(command, {{"--discard", table.label}})}});
      }
      session.Execute("DELETE FROM " + StoredRows(target));
    }
  }
  AlterTable(session, command, target, actions);
}

}  // namespace orrery::cli
