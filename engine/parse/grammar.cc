#include "engine/parse/grammar.h"

#include <absl/cleanup/cleanup.h>
#include <pg_query.h>
#include <pg_query/pg_query.pb-c.h>

#include <unordered_map>
#include <utility>

#include "engine/parse/message_arena.h"
#include "engine/parse/tokens.h"
#include "runtime/mutex.h"

namespace orrery::parser {
namespace {

/// It is among what no budget counts.
constexpr std::size_t kMostKeptBytes = std::size_t{2} << 20;
constexpr std::size_t kLargestKeptBytes = kMostKeptBytes / 16;

class RecentTrees {
 public:
  /// Null if it is not kept.
  [[nodiscard]] GrammarTree Find(const std::string& statement) {
    const MutexLock lock(mutex_);
    const auto found = trees_.find(statement);
    return found == trees_.end() ? nullptr : found->second;
  }

  void Keep(const std::string& statement, GrammarTree tree, std::size_t tree_bytes) {
    const std::size_t bytes = statement.size() + tree_bytes;
    if (bytes > kLargestKeptBytes) {
      return;
    }
    const MutexLock lock(mutex_);
    // What is still in use soon comes back.
    if (bytes_ + bytes > kMostKeptBytes) {
      trees_.clear();
      bytes_ = 0;
    }
    bytes_ += bytes;
    trees_.emplace(statement, std::move(tree));
  }

 private:
  Mutex mutex_;
  std::unordered_map<std::string, GrammarTree> trees_ ABSL_GUARDED_BY(mutex_);
  std::size_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace

std::variant<GrammarTree, GrammarError> ApplyGrammar(const std::string& statement) {
  static RecentTrees recent;
  if (GrammarTree tree = recent.Find(statement)) {
    return tree;
  }
  const PgQueryProtobufParseResult result = pg_query_parse_protobuf(statement.c_str());
  const absl::Cleanup free_result = [&] { pg_query_free_protobuf_parse_result(result); };
  if (result.error != nullptr) {
    return GrammarError{result.error->message, ByteOfCursor(statement, result.error->cursorpos)};
  }
  const auto arena = std::make_shared<MessageArena>();
  const PgQuery__ParseResult& parsed =
      arena->Unpack(pg_query__parse_result__unpack, result.parse_tree.data, result.parse_tree.len);
  Require(parsed.n_stmts == 1, "the text between semicolons is one statement");
  GrammarTree tree(arena, parsed.stmts[0]->stmt);
  recent.Keep(statement, tree, arena->used_bytes());
  return tree;
}

}  // namespace orrery::parser
