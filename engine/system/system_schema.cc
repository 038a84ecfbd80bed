#include <absl/strings/str_join.h>
#include <absl/time/clock.h>

#include <array>

#include "engine/bind/constraint_formulas.h"
#include "engine/system/descriptions.h"
#include "engine/system/virtual_table_definition.h"
#include "storage/replication/replication.h"
#include "storage/rollups/rollup_store.h"
#include "storage/table/table_usage.h"

namespace orrery {
namespace {

/// Indexed by `TableKind` and by `ActivityState`.
constexpr std::array kKindNames = {"dimension", "versioned dimension", "composite", "attached"};
constexpr std::array kStateNames = {"queued", "running", "waiting for client", "waiting"};

/// Those whose counts and sizes the caller may learn.
std::vector<const Table*> MeasurableTables(const BindContext& context) {
  std::vector<const Table*> tables = TablesInSight(context);
  std::erase_if(
      tables, [&](const Table* table) { return !context.rights.MayReadAll(table->definition()); });
  return tables;
}

void FillTables(const SystemState& state, Batch& rows) {
  for (const Table* table : TablesInSight(state.context)) {
    const TableDescription described = DescribeDefinition(table->definition(), state.context);
    const TableUsage usage = MeasureTable(*table);
    const auto measured = [may = state.context.rights.MayReadAll(table->definition())](
                              std::uint64_t amount) { return Cell::NullUnless(may, amount); };
    AddRow(rows,
           {described.name, kKindNames.at(static_cast<int>(table->definition().kind)),
            measured(described.row_count), measured(usage.segments.size()),
            measured(usage.disk_bytes), measured(usage.memory_bytes),
            Cell::NullIfEmpty(absl::StrJoin(described.primary_key, ", ")),
            Cell::NullIfEmpty(absl::StrJoin(described.sort_key, ", ")),
            Cell::NullIfEmpty(described.time_key),
            Cell::NullIfEmpty(QualifiedName{described.parent_schema, described.parent}.Label()),
            Cell::NullIfEmpty(described.retention), described.schema});
  }
}

void FillSegments(const SystemState& state, Batch& rows) {
  for (const Table* table : MeasurableTables(state.context)) {
    for (const SegmentUsage& segment : MeasureTable(*table).segments) {
      AddRow(rows,
             {table->definition().name, segment.id, segment.row_count, segment.deleted_row_count,
              segment.block_count, segment.disk_bytes, table->definition().schema});
    }
  }
}

void FillIndexes(const SystemState& state, Batch& rows) {
  for (const Table* stored : TablesInSight(state.context)) {
    const TableDefinition& table = stored->definition();
    for (const TableConstraint& index : table.constraints) {
      if (!state.context.rights.MaySee(table, index)) {
        continue;
      }
      const std::string predicate = index.condition ? binder::FormulaText(*index.condition) : "";
      for (std::size_t part = 0; part < index.key.size(); ++part) {
        const RowFormula& formula = index.key[part];
        AddRow(rows, {table.schema, table.name, index.name, index.is_unique(), !index.is_index(),
                      !index.nulls_are_equal, Cell::NullIfEmpty(predicate), part + 1,
                      Cell::NullIfEmpty(formula.is_plain_column() ? formula.columns[0] : ""),
                      binder::FormulaText(formula)});
      }
    }
  }
}

void FillColumns(const SystemState& state, Batch& rows) {
  for (const Table* table : MeasurableTables(state.context)) {
    state.reader.cancellation().Check();
    for (const EncodingUsage& usage : MeasureEncodings(*table)) {
      const ColumnDefinition& column = table->definition().columns[usage.column];
      AddRow(rows, {table->definition().name, column.name, column.type.ToString(), usage.encoding,
                    usage.block_count, usage.bytes, table->definition().schema});
    }
  }
}

void FillLoads(const SystemState& state, Batch& rows) {
  // A record has only a name, which may have been another table's at the time.
  if (state.context.rights.is_limited()) {
    return;
  }
  for (const LoadRecord& load : state.database.loads()) {
    AddRow(rows, {load.commit_number, load.committed_at, Cell::NullIfEmpty(load.batch_id),
                  load.table_name.name, load.rows.inserted, load.rows.updated, load.rows.unchanged,
                  load.rows.kept, load.rows.versions, load.rows.deleted, load.table_name.schema});
  }
}

void FillComments(const SystemState& state, Batch& rows) {
  const auto add = [&](const QualifiedName& owner, const std::string& column,
                       const std::string& comment) {
    if (!comment.empty()) {
      AddRow(rows,
             {owner.schema, Cell::NullIfEmpty(owner.name), Cell::NullIfEmpty(column), comment});
    }
  };
  for (const SchemaDescription& schema : DescribeSchemas(state.context)) {
    add({schema.name, ""}, "", schema.comment);
  }
  for (const TableDescription& table : DescribeAll(state.context)) {
    add(table.qualified_name(), "", table.comment);
    for (const ColumnDescription& column : table.columns) {
      add(table.qualified_name(), column.name, column.comment);
    }
  }
}

void FillVisibleTables(const SystemState& state, Batch& rows) {
  for (const TableDescription& table : DescribeAll(state.context)) {
    if (table.is_visible) {
      AddRow(rows, {table.schema, table.name});
    }
  }
}

void FillQueries(const SystemState& state, Batch& rows) {
  state.activities.ForEach(state.reader.caller(), [&](const Activity& activity) {
    AddRow(rows, {activity.id(), activity.caller().name, activity.kind(),
                  kStateNames.at(static_cast<int>(activity.state.load())),
                  absl::ToUnixMicros(activity.started()),
                  absl::ToDoubleMilliseconds(absl::Now() - activity.started()),
                  activity.rows.load(), activity.text()});
  });
}

void FillReplication(const SystemState& state, Batch& rows) {
  const Replication& replication = state.database.replication();
  const auto [condition, lineage, progress] = replication.status();
  // It may name a file or a table.
  const bool shows_failure = progress.failure && !state.context.rights.is_limited();
  AddRow(rows,
         {condition, Cell::NullIfEmpty(replication.primary()), lineage.database_id(),
          lineage.last().ToString(), lineage.last().number, progress.lag_commits,
          progress.lag.count(), Cell::NullIfEmpty(shows_failure ? progress.failure->what() : "")});
}

void FillRollups(const SystemState& state, Batch& rows) {
  // A shape tells what others ask, and its counts include rows that policies hide.
  if (state.context.rights.is_limited()) {
    return;
  }
  const Snapshot& snapshot = *state.snapshot;
  for (const auto& [rollup, row_count, covered_count] :
       state.rollups.Report(snapshot, state.context.now, state.reader.cancellation())) {
    const RollupStatus status = rollup->status();
    const Table& facts = snapshot.table(rollup->definition().tables.front().id);
    const auto add = [&](const std::string& name, const std::string& view_schema) {
      const std::uint64_t fact_count = facts.row_count();
      AddRow(
          rows,
          {name, view_schema.empty() ? "learned" : "declared", Cell::NullIfEmpty(view_schema),
           facts.definition().name, facts.definition().schema, rollup->definition().description,
           row_count, status.disk_bytes, status.piece_count, covered_count,
           fact_count == 0 ? 1
                           : static_cast<double>(covered_count) / static_cast<double>(fact_count),
           status.use_count,
           Cell::NullUnless(status.use_count > 0,
                            absl::ToUnixMicros(absl::FromChrono(status.last_used))),
           status.pieces_built, rollup->id()});
    };
    if (status.views.empty()) {
      add(fmt::format("learned_{}", rollup->id()), "");
    }
    for (const std::uint64_t id : status.views) {
      if (const ViewDefinition* view = snapshot.ViewWithId(id)) {
        add(view->name, view->schema);
      }
    }
  }
}

void FillMemory(const SystemState& state, Batch& rows) {
  if (!state.context.rights.is_limited()) {
    AddRow(rows, {state.memory.limit_bytes(), state.memory.used_bytes()});
  }
}

}  // namespace

const VirtualTableDefinitions& SystemSchema() {
  static const VirtualTableDefinitions tables = {
      FilledTable("tables",
                  {{"table_name", kTextType},
                   {"kind", kTextType},
                   {"row_count", kBigIntType},
                   {"segment_count", kBigIntType},
                   {"disk_bytes", kBigIntType},
                   {"memory_bytes", kBigIntType},
                   {"primary_key", kTextType},
                   {"sort_key", kTextType},
                   {"time_key", kTextType},
                   {"parent", kTextType},
                   {"retention", kTextType},
                   {"table_schema", kTextType}},
                  FillTables),
      FilledTable("segments",
                  {{"table_name", kTextType},
                   {"segment_id", kBigIntType},
                   {"row_count", kBigIntType},
                   {"deleted_row_count", kBigIntType},
                   {"block_count", kBigIntType},
                   {"disk_bytes", kBigIntType},
                   {"table_schema", kTextType}},
                  FillSegments),
      FilledTable("columns",
                  {{"table_name", kTextType},
                   {"column_name", kTextType},
                   {"data_type", kTextType},
                   {"encoding", kTextType},
                   {"block_count", kBigIntType},
                   {"bytes", kBigIntType},
                   {"table_schema", kTextType}},
                  FillColumns),
      FilledTable("loads",
                  {{"commit_number", kBigIntType},
                   {"committed_at", kTimestampTzType},
                   {"batch_id", kTextType},
                   {"table_name", kTextType},
                   {"inserted", kBigIntType},
                   {"updated", kBigIntType},
                   {"unchanged", kBigIntType},
                   {"kept", kBigIntType},
                   {"versions", kBigIntType},
                   {"deleted", kBigIntType},
                   {"table_schema", kTextType}},
                  FillLoads),
      FilledTable("comments",
                  {{"table_schema", kTextType},
                   {"table_name", kTextType},
                   {"column_name", kTextType},
                   {"comment", kTextType}},
                  FillComments),
      FilledTable("indexes",
                  {{"table_schema", kTextType},
                   {"table_name", kTextType},
                   {"index_name", kTextType},
                   {"is_unique", kBooleanType},
                   {"is_constraint", kBooleanType},
                   {"nulls_are_distinct", kBooleanType},
                   {"predicate", kTextType},
                   {"ordinal_position", kIntegerType},
                   {"column_name", kTextType},
                   {"expression", kTextType}},
                  FillIndexes),
      FilledTable("visible_tables", {{"table_schema", kTextType}, {"table_name", kTextType}},
                  FillVisibleTables),
      FilledTable("queries",
                  {{"query_id", kBigIntType},
                   {"user_name", kTextType},
                   {"rpc", kTextType},
                   {"state", kTextType},
                   {"started_at", kTimestampTzType},
                   {"elapsed_ms", kDoubleType},
                   {"row_count", kBigIntType},
                   {"query", kTextType}},
                  FillQueries),
      FilledTable("replication",
                  {{"state", kTextType},
                   {"primary_address", kTextType},
                   {"database_id", kTextType},
                   {"last_commit", kTextType},
                   {"commit_number", kBigIntType},
                   {"lag_commits", kBigIntType},
                   {"lag_seconds", kDoubleType},
                   {"error", kTextType}},
                  FillReplication),
      FilledTable("rollups",
                  {{"rollup_name", kTextType},
                   {"kind", kTextType},
                   {"view_schema", kTextType},
                   {"table_name", kTextType},
                   {"table_schema", kTextType},
                   {"shape", kTextType},
                   {"row_count", kBigIntType},
                   {"disk_bytes", kBigIntType},
                   {"piece_count", kBigIntType},
                   {"covered_row_count", kBigIntType},
                   {"coverage", kDoubleType},
                   {"use_count", kBigIntType},
                   {"last_used_at", kTimestampTzType},
                   {"pieces_built", kBigIntType},
                   {"rollup_id", kBigIntType}},
                  FillRollups),
      FilledTable("memory", {{"budget_bytes", kBigIntType}, {"reserved_bytes", kBigIntType}},
                  FillMemory),
  };
  return tables;
}

}  // namespace orrery
