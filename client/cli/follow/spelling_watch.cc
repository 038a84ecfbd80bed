#include "client/cli/follow/spelling_watch.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <utility>

#include "client/cli/table_sql.h"

namespace orrery::cli {

SpellingWatch::SpellingWatch(const ImportSession& session, const std::vector<FollowedTable>& tables)
    : session_(session) {
  for (const FollowedTable& table : tables) {
    for (const LooseReference& key : table.imported().loose_keys) {
      for (const FollowedTable& other : tables) {
        if (other.target().qualified_name() == key.referenced) {
          watched_.push_back({&table, &key, &other});
        }
      }
    }
  }
}

void SpellingWatch::Suspect(Watched& watched, const Names& columns, const std::string& rows) const {
  Names selected;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    selected.push_back(QuoteName(columns[i]) + " AS " +
                       QuoteName(watched.key->referenced_columns[i]));
  }
  const std::string query =
      fmt::format("SELECT DISTINCT {} FROM {} t WHERE {}", fmt::join(selected, ", "), rows,
                  ForEachName(columns, "{0} IS NOT NULL", " AND "));
  if (watched.suspects) {
    session_.Execute(fmt::format("INSERT INTO {} {}", SqlName(*watched.suspects), query));
  } else {
    watched.suspects = session_.CreateScratch(query);
  }
}

void SpellingWatch::Note(const StagedChanges& staged) {
  const FollowedTable& table = staged.table();
  const auto is_respelled = [&](const StreamedField& field) {
    return field.in_identity && table.imported().spellings.contains(field.source.name);
  };
  if (staged.gone() && std::ranges::any_of(table.fields(), is_respelled) &&
      session_.Count(fmt::format("{} g WHERE NOT EXISTS (SELECT 1 FROM {} t WHERE {})",
                                 SqlName(*staged.gone()), staged.LatestRows(), staged.MatchSql())) >
          0) {
    table.GiveUp("A row has gone whose key the copy spells as the row that it references does.");
  }
  for (Watched& watched : watched_) {
    if (watched.table == &table && staged.fresh()) {
      Suspect(watched, watched.key->stored_columns, SqlName(*staged.fresh()));
    }
    if (watched.referenced != &table) {
      continue;
    }
    const Names& columns = watched.key->referenced_columns;
    const bool is_in_identity = std::ranges::all_of(columns, [&](const std::string& name) {
      const auto field = std::ranges::find(table.fields(), name, &StreamedField::target);
      return field != table.fields().end() && field->in_identity;
    });
    const auto removes = [](const NetChange& change) { return change.removed > 0; };
    if (table.buffer().is_truncated() ||
        (!is_in_identity && std::ranges::any_of(table.buffer().changes(), removes))) {
      Suspect(watched, columns, staged.LatestRows());
    } else if (staged.gone()) {
      Suspect(watched, columns, SqlName(*staged.gone()));
    }
  }
}

void SpellingWatch::Check(const std::map<const FollowedTable*, TableDescription>& departed) {
  const auto current = [&](const FollowedTable& table, const Names& columns) {
    std::string rows =
        fmt::format("SELECT {} FROM {} t", ForEachName(columns, "t.{0}"), table.LatestRows());
    if (const auto keys = departed.find(&table); keys != departed.end()) {
      rows += fmt::format(" WHERE NOT EXISTS (SELECT 1 FROM {} d WHERE {})", SqlName(keys->second),
                          ForEachName(table.target().primary_key, "d.{0} = t.{0}", " AND "));
    }
    return rows;
  };
  for (Watched& watched : watched_) {
    const std::optional<TableDescription> suspects = std::exchange(watched.suspects, std::nullopt);
    if (!suspects) {
      continue;
    }
    const LooseReference& key = *watched.key;
    const std::string lost =
        fmt::format("{} s WHERE NOT EXISTS (SELECT 1 FROM ({}) r WHERE {})", SqlName(*suspects),
                    current(*watched.referenced, key.referenced_columns),
                    ForEachName(key.referenced_columns, "r.{0} = s.{0}", " AND "));
    if (session_.Count(lost) > 0 &&
        session_.Count(fmt::format("(SELECT * FROM {} INTERSECT {}) used", lost,
                                   current(*watched.table, key.stored_columns))) > 0) {
      watched.table->GiveUp(fmt::format(
          "The spelling of a key that it references in {} has changed.", key.referenced.name));
    }
    session_.Drop(*suspects);
  }
}

}  // namespace orrery::cli
