#include "engine/write/temporary_schemas.h"

#include <algorithm>
#include <utility>

#include "engine/write/client_ids.h"
#include "proto/types/error.h"

namespace orrery {
namespace {

constexpr std::size_t kMaxTemporarySchemasPerCaller = 1000;
constexpr std::chrono::seconds kTemporarySweepInterval(1);

std::vector<const Table*> TablesIn(const std::string& schema, const Snapshot& snapshot) {
  std::vector<const Table*> tables = snapshot.tables();
  std::erase_if(tables, [&](const Table* table) { return table->definition().schema != schema; });
  return tables;
}

std::vector<const ViewDefinition*> ViewsIn(const std::string& schema, const Snapshot& snapshot) {
  std::vector<const ViewDefinition*> views = snapshot.views();
  std::erase_if(views, [&](const ViewDefinition* view) { return view->schema != schema; });
  return views;
}

}  // namespace

TemporarySchemas::TemporarySchemas(Database& database,
                                   std::function<bool(std::string_view)> has_closed)
    : database_(database),
      has_closed_(std::move(has_closed)),
      sweeper_(kTemporarySweepInterval, kTemporarySweepInterval,
               [this](const Cancellation&) { EmptyAbandoned(); }) {}

bool TemporarySchemas::Resume(Session& session) {
  if (session.temporary_id.empty() || session.temporary_schema) {
    return true;
  }
  const MutexLock lock(mutex_);
  const auto found = entries_.find(session.temporary_id);
  if (found == entries_.end() || found->second.caller != session.caller.name) {
    return false;
  }
  found->second.last_connection = session.connection;
  found->second.last_used = Cancellation::Clock::now();
  session.temporary_schema = found->second.schema;
  return true;
}

void TemporarySchemas::Claim(Session& session) {
  if (session.temporary_schema) {
    return;
  }
  session.RequireState("a temporary table or view");
  const MutexLock lock(mutex_);
  const std::size_t count = std::ranges::count_if(
      entries_, [&](const auto& entry) { return entry.second.caller == session.caller.name; });
  if (count >= kMaxTemporarySchemasPerCaller) {
    Fail(ErrorCode::kResourceExhausted,
         "\"{}\" has {} sessions with temporary tables, which is the limit. Close some of them.",
         session.caller.name, count);
  }
  session.temporary_id = NewSecretId();
  session.temporary_schema = std::make_shared<const std::string>(
      fmt::format("{}{}", kTemporarySchemaPrefix, ++last_number_));
  entries_[session.temporary_id] = {session.temporary_schema, session.caller.name,
                                    session.connection, Cancellation::Clock::now()};
}

void TemporarySchemas::Discard(Session& session, const Cancellation& cancellation) {
  if (session.temporary_schema) {
    Empty(*session.temporary_schema, cancellation);
  }
  Release(session);
}

void TemporarySchemas::ReleaseIfEmpty(Session& session) {
  if (!session.temporary_schema) {
    return;
  }
  const std::shared_ptr<const Snapshot> snapshot = database_.snapshot();
  if (TablesIn(*session.temporary_schema, *snapshot).empty() &&
      ViewsIn(*session.temporary_schema, *snapshot).empty()) {
    Release(session);
  }
}

void TemporarySchemas::Release(Session& session) {
  const std::string id = std::exchange(session.temporary_id, "");
  if (std::exchange(session.temporary_schema, nullptr)) {
    const MutexLock lock(mutex_);
    entries_.erase(id);
  }
}

void TemporarySchemas::Empty(const std::string& schema, const Cancellation& cancellation) {
  const auto transaction = database_.Begin(WriterKind::kStatement, cancellation);
  DropAllInTemporarySchema(schema, *transaction);
  transaction->Commit();
}

void TemporarySchemas::EmptyAbandoned() {
  const auto now = Cancellation::Clock::now();
  {
    const MutexLock lock(mutex_);
    for (auto next = entries_.begin(); next != entries_.end();) {
      Entry& entry = next->second;
      if (entry.schema.use_count() > 1) {
        entry.last_used = now;
      }
      if (const auto idle = now - entry.last_used;
          idle > kUnusedTimeout ||
          (idle > kTimeToReconnect && has_closed_(entry.last_connection))) {
        abandoned_.push_back(*entry.schema);
        next = entries_.erase(next);
      } else {
        ++next;
      }
    }
  }
  const Cancellation patience(now + kTemporarySweepInterval);
  std::erase_if(abandoned_, [&](const std::string& schema) {
    try {
      Empty(schema, patience);
      return true;
    } catch (const Error&) {
      return false;  // Its transaction may not be rolled back yet. The next sweep tries again.
    }
  });
}

void DropAllInTemporarySchema(const std::string& schema, Transaction& transaction) {
  const auto members = [&] {
    Footprint footprint(SchemaItself(schema), Access::kDefine);
    for (const Table* table : TablesIn(schema, *transaction.snapshot())) {
      footprint.Add(table->definition().qualified_name(), Access::kDefine);
    }
    return footprint;
  };
  while (transaction.Lock(members())) {
  }
  const std::shared_ptr<const Snapshot> snapshot = transaction.snapshot();
  for (const ViewDefinition* view : ViewsIn(schema, *snapshot)) {
    transaction.DropView(view->qualified_name());
  }
  std::vector<TableId> tables;
  for (const Table* table : TablesIn(schema, *snapshot)) {
    tables.push_back(table->definition().id);
  }
  transaction.DropTables(tables);
}

CommitReport CommitInSession(Transaction& transaction, const Session& session) {
  const auto affected = [&] {
    std::vector<const Table*> tables = TablesIn(*session.temporary_schema, *transaction.snapshot());
    std::erase_if(tables, [](const Table* table) {
      return table->definition().on_commit == OnCommit::kPreserveRows;
    });
    return tables;
  };
  if (!session.temporary_schema || affected().empty()) {
    return transaction.Commit();
  }
  CommitReport report = transaction.Apply();
  if (report.repeated_batch) {
    return report;
  }
  const std::shared_ptr<const Snapshot> snapshot = transaction.snapshot();
  std::vector<TableId> dropped;
  for (const Table* table : affected()) {
    if (table->definition().on_commit == OnCommit::kDrop) {
      dropped.push_back(table->definition().id);
    } else if (table->row_count() > 0) {
      transaction.Truncate(table->definition().id);
    }
  }
  for (const ViewDefinition* view : ViewsIn(*session.temporary_schema, *snapshot)) {
    if (std::ranges::any_of(
            dropped, [&](TableId id) { return view->known_columns.contains(NumberOf(id)); })) {
      transaction.DropView(view->qualified_name());
    }
  }
  transaction.DropTables(dropped);
  transaction.Commit();
  return report;
}

}  // namespace orrery
