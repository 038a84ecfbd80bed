#include "client/cli/follow/change_writer.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <utility>

#include "client/cli/follow/change_versions.h"
#include "client/cli/load/column_matching.h"
#include "client/cli/table_sql.h"

namespace orrery::cli {
namespace {

constexpr std::ptrdiff_t kMaxBufferedBytes = std::ptrdiff_t{64} << 20;

/// A change that Orrery refuses may have been undone since, or call for another definition. An
/// import of the table finds out, and says what to do if it cannot go on either.
template <typename Step>
void WriteOrGiveUp(const FollowedTable& table, Step step) {
  try {
    step();
  } catch (const Error& error) {
    if (!IsRefusal(error.code())) {
      throw;
    }
    table.GiveUp(error.what());
  }
}

bool HasRowsThatCameAndWent(const ChangeBuffer& buffer) {
  absl::flat_hash_set<std::string_view> past;
  for (const NetChange& change : buffer.changes()) {
    if (change.is_past) {
      past.insert(change.identity);
    } else if (change.added > 0) {
      past.erase(change.identity);
    }
  }
  return !past.empty();
}

}  // namespace

ChangeWriter::ChangeWriter(const WriteContext& context, std::vector<FollowedTable> tables)
    : context_(context), tables_(std::move(tables)), spellings_(context.session, tables_) {}

void ChangeWriter::NoteGrowth(std::ptrdiff_t byte_count) {
  buffered_bytes_ += byte_count;
  if (buffered_bytes_ > kMaxBufferedBytes) {
    Flush();
  }
}

void ChangeWriter::Finish() {
  std::vector<GoneRows> gone;
  for (auto& [id, rows] : FinishWithoutDeleting()) {
    gone.push_back(std::move(rows));
  }
  DeleteGoneRows(context_.session, gone);
}

std::map<RelationId, GoneRows> ChangeWriter::FinishWithoutDeleting() {
  Flush();
  spellings_.Check(departed_);
  const ImportSession& session = context_.session;
  std::map<RelationId, GoneRows> gone;
  for (const auto& [table, keys] : std::exchange(departed_, {})) {
    gone[table->shape().id] = {table->target(),
                               session.CreateScratch("SELECT DISTINCT * FROM " + SqlName(keys))};
    session.Drop(keys);
  }
  return gone;
}

void ChangeWriter::Flush() {
  if (!context_.session.connection().client().in_transaction()) {
    context_.session.Execute("BEGIN");
  }
  // A parent and its attached tables are written together, and any other table alone.
  std::map<std::string, std::vector<FollowedTable*>> families;
  for (FollowedTable& table : tables_) {
    const TableDescription& target = table.target();
    const QualifiedName head = target.parent.empty()
                                   ? target.qualified_name()
                                   : QualifiedName{target.parent_schema, target.parent};
    if (!table.buffer().empty()) {
      std::vector<FollowedTable*>& family = families[head.Quoted()];
      family.insert(target.parent.empty() ? family.begin() : family.end(), &table);
    }
  }
  for (const auto& [head, family] : families) {
    std::list<StagedChanges> staged;
    for (FollowedTable* table : family) {
      WriteOrGiveUp(*table, [&] { spellings_.Note(staged.emplace_back(context_, *table)); });
    }
    for (auto one = staged.rbegin(); one != staged.rend(); ++one) {
      WriteOrGiveUp(one->table(), [&] { Remove(*one); });
    }
    for (const StagedChanges& one : staged) {
      WriteOrGiveUp(one.table(), [&] { Add(one); });
      one.Drop();
    }
    for (FollowedTable* table : family) {
      table->buffer().Clear();
    }
  }
  buffered_bytes_ = 0;
}

void ChangeWriter::Remove(const StagedChanges& staged) {
  const ImportSession& session = context_.session;
  const FollowedTable& table = staged.table();
  if (table.keeps_history()) {
    NoteDepartures(staged);
    return;
  }
  if (!table.buffer().is_truncated() && !staged.gone()) {
    return;
  }
  std::vector<std::pair<const FollowedTable*, std::uint64_t>> attached;
  for (const FollowedTable& other : tables_) {
    if (SameName({other.target().parent_schema, other.target().parent},
                 table.target().qualified_name())) {
      attached.emplace_back(&other, session.Count(SqlName(other.target())));
    }
  }

  const std::string stored = StoredRows(table.target());
  if (table.buffer().is_truncated()) {
    session.Execute("DELETE FROM " + stored);
  } else if (table.matching() == Matching::kWholeRow && staged.conflict_key().empty()) {
    RemoveCopies(staged);
  } else {
    std::string sql = fmt::format("DELETE FROM {} t WHERE EXISTS (SELECT 1 FROM {} g WHERE {})",
                                  stored, SqlName(*staged.gone()), staged.MatchSql());
    if (!attached.empty() && !staged.replaces_in_place() && staged.fresh()) {
      sql += fmt::format(" AND NOT EXISTS (SELECT 1 FROM {} f WHERE {})", SqlName(*staged.fresh()),
                         ForEachName(staged.conflict_key(), "f.{0} = t.{0}", " AND "));
    }
    if (session.Execute(sql) != staged.gone_count() && table.matching() == Matching::kKeyOfPart) {
      table.GiveUp("A row has changed whose key is in several of its parts.");
    }
  }

  for (const auto& [other, row_count] : attached) {
    if (session.Count(SqlName(other->target())) != row_count) {
      other->GiveUp("Some of its rows have outlasted their parents.");
    }
  }
}

/// Nothing tells equal rows apart, so all of them go, and those that are too many come back.
void ChangeWriter::RemoveCopies(const StagedChanges& staged) {
  const ImportSession& session = context_.session;
  const TableDescription& target = staged.table().target();
  const std::string gone = SqlName(*staged.gone());
  const std::string columns = ForEachName(ColumnNamesOf(target), "{0}");
  const std::string matching = fmt::format("{} t WHERE EXISTS (SELECT 1 FROM {} g WHERE {})",
                                           SqlName(target), gone, staged.MatchSql());
  const TableDescription found =
      session.CreateScratch(fmt::format("SELECT {} FROM {}", columns, matching));
  if (session.Execute("DELETE FROM " + matching) > staged.gone_count()) {
    const auto numbered = [&](const std::string& rows, const std::string& alias) {
      return fmt::format("(SELECT *, row_number() OVER (PARTITION BY {0}) AS {1} FROM {2} {3}) {3}",
                         fmt::join(staged.IdentitySql(alias), ", "), kSequenceColumn, rows, alias);
    };
    session.Execute(fmt::format(
        "INSERT INTO {0} ({1}) SELECT {1} FROM {2} WHERE NOT EXISTS (SELECT 1 FROM {3} WHERE {4} "
        "AND g.{5} = t.{5})",
        SqlName(target), columns, numbered(SqlName(found), "t"), numbered(gone, "g"),
        staged.MatchSql(), kSequenceColumn));
  }
  session.Drop(found);
}

void ChangeWriter::NoteDepartures(const StagedChanges& staged) {
  const ImportSession& session = context_.session;
  const FollowedTable& table = staged.table();
  const Names& key = table.target().primary_key;
  const std::string selected = "SELECT " + ForEachName(key, "t.{0}") + " FROM ";
  const auto depart = [&](const std::string& rows) {
    if (const auto keys = departed_.find(&table); keys != departed_.end()) {
      session.Execute(fmt::format("INSERT INTO {} {}{}", SqlName(keys->second), selected, rows));
    } else {
      departed_.emplace(&table, session.CreateScratch(selected + rows));
    }
  };
  if (table.buffer().is_truncated()) {
    depart(staged.LatestRows() + " t");
  } else if (staged.gone()) {
    depart(fmt::format("{} t JOIN {} g ON {}", staged.LatestRows(), SqlName(*staged.gone()),
                       staged.MatchSql()));
  }
  if (!staged.fresh()) {
    return;
  }
  const std::string fresh = SqlName(*staged.fresh());
  if (!staged.replaces_in_place() || HasRowsThatCameAndWent(table.buffer())) {
    depart(fmt::format("{} t WHERE {}", fresh, kIsPastColumn));
  }
  if (const auto keys = departed_.find(&table); keys != departed_.end()) {
    session.Execute(fmt::format("DELETE FROM {} t USING {} f WHERE NOT f.{} AND {}",
                                SqlName(keys->second), fresh, kIsPastColumn,
                                ForEachName(key, "f.{0} = t.{0}", " AND ")));
  }
}

void ChangeWriter::Add(const StagedChanges& staged) {
  if (!staged.fresh()) {
    staged.LoadDirectly();
    return;
  }
  if (staged.table().keeps_history()) {
    AddCommittedVersions(context_.session, staged);
    return;
  }
  Names columns = staged.Columns();
  std::string sql =
      fmt::format("INSERT INTO {0} ({1}) SELECT {1} FROM {2}", SqlName(staged.table().target()),
                  ForEachName(columns, "{0}"), SqlName(*staged.fresh()));
  if (const Names& key = staged.conflict_key(); !key.empty()) {
    std::erase_if(columns, [&](const std::string& name) { return HasName(key, name); });
    sql += fmt::format(" ON CONFLICT ({}) DO {}", ForEachName(key, "{0}"), ConflictAction(columns));
  }
  context_.session.Execute(sql);
}

}  // namespace orrery::cli
