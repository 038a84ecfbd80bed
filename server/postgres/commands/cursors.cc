#include "server/postgres/commands/cursors.h"

#include <utility>

#include "engine/execution/batch_store.h"
#include "proto/types/sql_states.h"
#include "server/postgres/commands/cursor_position.h"
#include "server/postgres/conversation.h"
#include "server/postgres/dispatch.h"

namespace orrery::postgres {
namespace {

/// PostgreSQL lets many cursors go back without SCROLL, and its clients do so. A long read should
/// not pay for that.
constexpr std::size_t kUnaskedScrollBytes = std::size_t{8} << 20;

/// It keeps only a few rows in memory, since they wait there for the client.
std::unique_ptr<BatchStore> StoreOfRows(MemoryBudget& memory, CommandContext& context) {
  return std::make_unique<BatchStore>(memory, &context.conversation.client().engine.spill(),
                                      "A cursor", memory.limit_bytes());
}

CursorPosition::Source RowsOf(Portal& portal) {
  return [&portal](std::uint64_t most) { return portal.Next(most); };
}

std::shared_ptr<Portal> StartedCursor(const FetchRows& fetch, CommandContext& context) {
  std::shared_ptr<Portal> portal = context.conversation.portals().Find(fetch.cursor);
  // One that fetches might fetch from itself.
  if (const Statement& statement = portal->statement();
      !statement.returns_rows() || statement.prepared->parsed().connection_command() != nullptr) {
    Fail(sqlstate::kCursorCannotScroll, "The portal \"{}\" holds no query.", fetch.cursor);
  }
  portal->Start();
  return portal;
}

}  // namespace

Result RunCommand(const DeclareCursor& declare, CommandContext& context) {
  Conversation& conversation = context.conversation;
  if (!declare.outlives_transaction && !conversation.block().is_open()) {
    Fail(sqlstate::kNoActiveTransaction,
         "A cursor ends with its transaction. Send BEGIN first, or declare it WITH HOLD.");
  }
  const auto query = std::make_shared<Statement>(context.Part(declare.query));
  conversation.Keep(*query, declare.name);
  std::size_t bytes = 0;
  for (const Value& value : context.parameters) {
    const bool has_text = !value.is_null() && value.type().holds_views();
    bytes += sizeof(value) + (has_text ? value.As<std::string_view>().size() : 0);
  }
  const auto portal =
      std::make_shared<Portal>(conversation, query, std::move(context.parameters),
                               std::vector{declare.is_binary ? Format::kBinary : Format::kText});
  portal->memory = conversation.Reserve(bytes, declare.name);
  portal->is_binary_cursor = declare.is_binary;
  portal->is_scroll_cursor = declare.scroll == DeclareCursor::Scroll::kYes;
  portal->is_held = declare.outlives_transaction;
  if (declare.scroll != DeclareCursor::Scroll::kNo) {
    portal->position = std::make_shared<CursorPosition>(
        RowsOf(*portal), StoreOfRows(portal->memory->budget(), context),
        declare.scroll == DeclareCursor::Scroll::kYes ? std::nullopt
                                                      : std::optional(kUnaskedScrollBytes));
  }
  portal->Start();
  conversation.portals().Add(declare.name, portal);
  return {"DECLARE CURSOR"};
}

Result RunCommand(const FetchRows& fetch, CommandContext& context) {
  const std::shared_ptr<Portal> portal = StartedCursor(fetch, context);
  if (!portal->position) {
    portal->position = std::make_shared<CursorPosition>(RowsOf(*portal));
  }
  Activity& activity = context.call.activity();
  // The rows are taken at once, as a result may be read later, and by another thread.
  const std::shared_ptr<BatchStore> rows = StoreOfRows(activity.reading_memory(), context);
  const std::uint64_t count = portal->position->Fetch(fetch, [&](Batch batch) {
    activity.cancellation().Check();
    if (!fetch.only_moves) {
      rows->Add(std::move(batch));
    }
  });
  if (fetch.only_moves) {
    return {.tag = "MOVE", .rows_affected = count};
  }
  return {.tag = "FETCH",
          .returns_rows = true,
          .schema = portal->schema(),
          .next =
              [rows, index = std::size_t{0}]() mutable {
                return index < rows->size() ? std::optional(rows->Get(index++)) : std::nullopt;
              },
          .sources = portal->sources()};
}

Result RunCommand(const CloseCursor& close, CommandContext& context) {
  Shelf<Portal>& portals = context.conversation.portals();
  if (!close.name) {
    portals.EraseNamed();
    return {"CLOSE CURSOR ALL"};
  }
  static_cast<void>(portals.Find(*close.name));
  portals.Erase(*close.name);
  return {"CLOSE CURSOR"};
}

StatementTypes DescribeCommand(const DeclareCursor& declare, CommandContext& context) {
  return {DescribeStatement(context.conversation, context.Part(declare.query), context.call)
              .parameter_types};
}

StatementTypes DescribeCommand(const FetchRows& fetch, CommandContext& context) {
  const std::shared_ptr<Portal> portal = StartedCursor(fetch, context);
  return {.returns_rows = true, .schema = portal->schema(), .sources = portal->sources()};
}

}  // namespace orrery::postgres
