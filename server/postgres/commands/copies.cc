#include "server/postgres/commands/copies.h"

#include <algorithm>
#include <utility>

#include "engine/parse/names.h"
#include "proto/types/sql_states.h"
#include "server/postgres/conversation.h"
#include "server/postgres/copy/copied_columns.h"
#include "server/postgres/copy/copy_reader.h"
#include "server/postgres/copy/copy_writer.h"
#include "server/postgres/dispatch.h"
#include "server/postgres/values/data_rows.h"

namespace orrery::postgres {
namespace {

/// CopyInResponse or CopyOutResponse.
void AnnounceCopy(char type, const CopyOptions& options, std::size_t column_count,
                  std::string& out) {
  const int format = options.form == CopyOptions::Form::kBinary ? 1 : 0;
  Reply reply(out, type);
  reply.Int8(format).Int16(static_cast<int>(column_count));
  for (std::size_t column = 0; column < column_count; ++column) {
    reply.Int16(format);
  }
}

CopyReader::Target TargetOf(Load& load, const std::vector<std::string>& names) {
  const TableDescription& table = load.tables().front();
  CopyReader::Target target{.table = table.qualified_name().Label(),
                            .write = [&load](Batch rows) { load.Write(0, std::move(rows)); }};
  const auto add = [&](const ColumnDescription& column) {
    target.columns.push_back({column.name, column.type});
    target.nullable.push_back(column.nullable);
  };
  if (names.empty()) {
    std::ranges::for_each(table.columns, add);
  }
  for (const std::string& name : names) {
    const auto column = std::ranges::find_if(
        table.columns, [&](const ColumnDescription& other) { return SameName(other.name, name); });
    Require(column != table.columns.end(), "a load describes the columns that it brings");
    add(*column);
  }
  return target;
}

/// Until CopyDone.
void ReceiveRows(Call& call, CopyReader& reader) {
  while (true) {
    const Message message = call.AwaitMessage();
    switch (message.type) {
      case 'd':
        reader.Read(message.body);
        break;
      case 'c':
        return;
      case 'f':
        Fail(ErrorCode::kCancelled, "The client gave up the COPY, so nothing was kept: {:.1000}",
             MessageReader(message.body).String());
      case 'H':
      case 'S':
        break;  // A client may send these before it learns that its statement is a COPY.
      default:
        Fail(sqlstate::kProtocolViolation, "A message of type {} came in the middle of a COPY.",
             static_cast<std::uint8_t>(message.type));
    }
  }
}

}  // namespace

Result RunCommand(const CopyIn& copy, CommandContext& context) {
  Client& client = context.conversation.client();
  Activity& activity = context.call.activity();
  const std::string table = copy.table.schema.empty() ? copy.table.name : copy.table.Quoted();
  const std::unique_ptr<Load> load =
      client.engine.BeginLoad({.targets = {{table, copy.columns}}, .only_inserts = true}, activity);
  CopyReader::Target target = TargetOf(*load, copy.columns);
  const std::size_t column_count = target.columns.size();
  CopyReader reader(copy.options, std::move(target), activity.session().zone,
                    activity.writing_memory());
  AnnounceCopy('G', copy.options, column_count, client.channel.out());
  context.call.Flush();
  ReceiveRows(context.call, reader);
  const std::uint64_t row_count = reader.Finish();
  load->Commit();
  return {.tag = "COPY", .rows_affected = row_count};
}

Result RunCommand(const CopyOut& copy, CommandContext& context) {
  Call& call = context.call;
  const Statement source = context.Part(copy.rows);
  if (copy.rows.writes && !copy.options.force_quote.empty()) {
    // Once it has written, a wrong name would be found too late.
    static_cast<void>(ColumnsListed(DescribeStatement(context.conversation, source, call).schema,
                                    "FORCE_QUOTE", copy.options.force_quote));
  }
  Result rows = RunStatement(context.conversation, source, std::move(context.parameters), call);
  Result outcome{.tag = "COPY", .notices = rows.notices, .rows_affected = 0};
  CopyWriter writer(copy.options, rows.schema, call.activity().session().zone);
  std::string& out = context.conversation.client().channel.out();
  AnnounceCopy('H', copy.options, rows.schema.size(), out);
  writer.Begin(out);
  ResultFeed feed(call.request(), std::move(rows), kDataRowValueBytes);
  for (std::string messages; std::optional<Batch> batch = feed.Next(); messages.clear()) {
    writer.Write(*batch, messages);
    out += messages;
    *outcome.rows_affected += batch->row_count;
    batch.reset();
    call.FlushIfFull();
  }
  writer.End(out);
  WriteEmpty('c', out);
  return outcome;
}

StatementTypes DescribeCommand(const CopyOut& copy, CommandContext& context) {
  return {DescribeStatement(context.conversation, context.Part(copy.rows), context.call)
              .parameter_types};
}

}  // namespace orrery::postgres
