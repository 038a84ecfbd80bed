#include "server/postgres/query_flow.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <variant>

#include "engine/parse/ast.h"
#include "proto/types/sql_states.h"
#include "server/postgres/bind_message.h"
#include "server/postgres/dispatch.h"
#include "server/postgres/responses.h"

namespace orrery::postgres {
namespace {

/// For the first of `types`, if that is a Bind, a Describe or an Execute. Nothing if the client has
/// yet to show it. It expects no answer before a Sync or a Flush, so the message can wait.
std::optional<Portal::Company> CompanyOf(std::string_view types) {
  for (const char type : {'B', 'D', 'E'}) {
    types.remove_prefix(types.starts_with(type) ? 1 : 0);
  }
  if (types.empty()) {
    return std::nullopt;
  }
  const std::size_t next = types.find_first_not_of("CH");
  return next != std::string_view::npos && types[next] == 'S' ? Portal::Company::kAlone
                                                              : Portal::Company::kFollowed;
}

/// Whether Describe or Close is for a statement, and not a portal.
bool ReadIsStatement(MessageReader& message) {
  const char kind = message.Byte();
  if (kind != 'S' && kind != 'P') {
    Fail(sqlstate::kProtocolViolation, "Describe and Close take S or P, not byte {}.",
         static_cast<std::uint8_t>(kind));
  }
  return kind == 'S';
}

}  // namespace

QueryFlow::QueryFlow(Client& client, MemoryBudget& memory)
    : client_(client),
      out_(client.channel.out()),
      conversation_(client, memory),
      inserts_(conversation_) {
  client.channel.set_framing(Channel::Framing::kSession);
  reports_.WriteAll(client.session.caller, client.session.in_force, out_);
  WriteReady();
}

QueryFlow::Progress QueryFlow::Step() {
  client_.CheckNotTerminated();
  Channel& channel = client_.channel;
  if (const std::string types = channel.TypesAhead();
      !is_skipping_ && types.find_first_of("BDE") == 0) {
    const std::optional<Portal::Company> company = CompanyOf(types);
    if (!company) {
      return Progress::kNeedsInput;
    }
    company_ = *company;
  }
  const std::optional<Message> message = channel.Next();
  if (!message) {
    return Progress::kNeedsInput;
  }
  const char type = message->type;
  if (type == 'X') {
    return Progress::kEnded;
  }
  // The rest of a COPY that has failed is dropped too.
  if ((is_skipping_ && type != 'S') || type == 'd' || type == 'c' || type == 'f') {
    return Progress::kAnswered;
  }
  const bool ends_exchange = type == 'S' || type == 'Q' || type == 'F';
  is_skipping_ = false;
  try {
    Answer(*message);
  } catch (const Error& error) {
    Report(error);
    is_skipping_ = !ends_exchange;
  }
  conversation_.sql_at_work = nullptr;
  if (ends_exchange) {
    WriteReady();
  }
  if (ends_exchange || type == 'H' || is_skipping_) {
    channel.Send();
  }
  return Progress::kAnswered;
}

void QueryFlow::Answer(const Message& message) {
  if (message.refusal != nullptr) {
    throw Error(*message.refusal);
  }
  MessageReader reader(message.body);
  switch (message.type) {
    case 'Q':
      return Query(reader);
    case 'P':
      return Parse(reader);
    case 'B':
      return Bind(reader);
    case 'D': {
      const bool is_statement = ReadIsStatement(reader);
      const std::string_view name = reader.String();
      reader.End();
      return is_statement ? DescribeStatement(name) : DescribePortal(name);
    }
    case 'E':
      return Execute(reader);
    case 'C':
      return Close(reader);
    case 'S':
      reader.End();
      conversation_.EndCall();
      return conversation_.block().Finish();
    case 'F':
      Fail(ErrorCode::kUnsupported, "Functions cannot be called by OID. Call them in a SELECT.");
    default:
      return reader.End();
  }
}

void QueryFlow::Report(const Error& error) {
  client_.CheckNotTerminated();
  if (error.code() == ErrorCode::kUnauthenticated || sqlstate::Is(error, sqlstate::kShuttingDown)) {
    throw Error(error);
  }
  WriteError(error, conversation_.sql_at_work ? *conversation_.sql_at_work : std::string_view(),
             out_);
  conversation_.EndCall();
  conversation_.block().NoteFailure();
}

void QueryFlow::WriteReady() {
  conversation_.EndCall();
  inserts_.Reset();
  client_.wants_cancel = false;
  reports_.WriteChanges(client_.session.in_force, out_);
  Reply(out_, 'Z').Int8(conversation_.block().status());
}

void QueryFlow::Rest() {
  conversation_.EndCall();
  if (client_.working != nullptr) {
    client_.working->Suspend();
  }
}

bool QueryFlow::TendPortals() {
  bool any_is_open = false;
  for (const auto& [name, portal] : conversation_.portals().items()) {
    portal->CloseIfDropped();
    any_is_open |= portal->is_open();
  }
  return any_is_open;
}

void QueryFlow::Query(MessageReader message) {
  const std::string_view sql = message.String();
  message.End();
  conversation_.statements().Erase("");
  conversation_.portals().Erase("");
  std::vector<std::shared_ptr<Statement>> statements = conversation_.Parse(sql);
  if (!statements.front()->prepared) {
    conversation_.block().Finish();
    WriteEmpty('I', out_);
    return;
  }
  // The request that parsed them all ends with the first.
  if (statements.size() > 1) {
    conversation_.Keep(*statements.back(), "");
  }
  for (std::shared_ptr<Statement>& statement : statements) {
    const bool is_last = &statement == &statements.back();
    conversation_.block().CheckAccepts(*statement);
    if (statement->prepared->parameter_count() > 0) {
      Fail(sqlstate::kUndefinedParameter,
           "The statement has parameters, but a simple query brings no values for them.");
    }
    std::vector<Format> formats = FormatsOfSimpleQuery(conversation_, *statement);
    Portal portal(conversation_, std::move(statement), {}, std::move(formats));
    portal.Start(is_last ? Portal::Company::kAlone : Portal::Company::kFollowed);
    if (portal.returns_rows()) {
      WriteRowDescription(portal.schema(), portal.sources(), portal.FormatsFor(portal.schema()),
                          out_);
    }
    const std::string tag = *portal.Send(Portal::kAllRows);
    if (is_last) {
      conversation_.block().Finish();  // A client takes the last tag for the commit.
    }
    Reply(out_, 'C').String(tag);
  }
}

void QueryFlow::Parse(MessageReader message) {
  const std::string_view name = message.String();
  const std::string_view sql = message.String();
  std::vector<Oid> declared;
  for (std::size_t count = message.Int16(); declared.size() < count;) {
    const auto oid = static_cast<Oid>(message.Int32());
    declared.push_back(oid == type_oid::kUnknown ? 0 : oid);
  }
  message.End();
  if (name.empty()) {
    conversation_.statements().Erase(name);
  }
  const std::vector<std::shared_ptr<Statement>> statements = conversation_.Parse(sql);
  if (statements.size() > 1) {
    throw Error(sqlstate::kSyntaxError,
                "A prepared statement is one statement, but a second one starts here.")
        .At(statements[1]->prepared->parsed().offset);
  }
  Statement& statement = *statements.front();
  conversation_.block().CheckAccepts(statement);
  declared.resize(
      std::max(declared.size(), statement.prepared ? statement.prepared->parameter_count() : 0));
  statement.declared_types = std::move(declared);
  // One without a name is about to run, which will show its faults and its columns.
  if (!name.empty()) {
    conversation_.Describe(statement);
  }
  conversation_.Keep(statement, name);
  conversation_.statements().Add(name, statements.front());
  WriteEmpty('1', out_);
}

void QueryFlow::Bind(MessageReader message) {
  BindMessage bind = ReadBind(message, conversation_);
  const std::shared_ptr<Statement>& statement = bind.statement;
  auto portal = std::make_shared<Portal>(conversation_, statement, std::move(bind.parameters),
                                         bind.result_formats);
  portal->memory = std::move(bind.memory);
  if (bind.result_formats.size() > 1 && statement->returns_rows() &&
      statement->prepared->writes()) {
    conversation_.Describe(*statement);
    static_cast<void>(portal->FormatsFor(statement->types->schema));  // Before it has written.
  }
  conversation_.portals().Add(bind.portal, portal);
  // A query takes its snapshot now, though it reads nothing yet.
  if (statement->prepared &&
      std::holds_alternative<ast::QueryPtr>(statement->prepared->parsed().tree->body)) {
    portal->Start(company_);
  }
  WriteEmpty('2', out_);
}

void QueryFlow::DescribeStatement(std::string_view name) {
  const std::shared_ptr<Statement> statement = conversation_.statements().Find(name);
  conversation_.Describe(*statement);
  {
    Reply reply(out_, 't');
    reply.Int16(static_cast<int>(statement->declared_types.size()));
    for (std::size_t index = 0; index < statement->declared_types.size(); ++index) {
      reply.Int32(statement->ParameterType(index));
    }
  }
  if (statement->types->returns_rows) {
    WriteRowDescription(statement->types->schema, statement->types->sources, {}, out_);
  } else {
    WriteEmpty('n', out_);
  }
}

void QueryFlow::DescribePortal(std::string_view name) {
  const std::shared_ptr<Portal> portal = conversation_.portals().Find(name);
  Statement& statement = portal->statement();
  const Schema* schema = nullptr;
  if (statement.returns_rows()) {
    conversation_.block().CheckAccepts(statement);
    if (portal->has_started() || !statement.prepared->writes()) {
      portal->Start(company_);
      schema = portal->returns_rows() ? &portal->schema() : nullptr;
    } else {
      conversation_.Describe(statement);
      schema = statement.types->returns_rows ? &statement.types->schema : nullptr;
    }
  }
  if (schema != nullptr) {
    WriteRowDescription(*schema, portal->sources(), portal->FormatsFor(*schema), out_);
  } else {
    WriteEmpty('n', out_);
  }
}

void QueryFlow::Execute(MessageReader message) {
  const std::string_view name = message.String();
  const std::int32_t max_rows = message.Int32();
  message.End();
  const std::shared_ptr<Portal> portal = conversation_.portals().Find(name);
  if (!portal->statement().prepared) {
    WriteEmpty('I', out_);
    return;
  }
  conversation_.block().CheckAccepts(portal->statement());
  if (portal->has_started() && !portal->returns_rows()) {
    Fail(sqlstate::kPortalHasRun, "The portal \"{}\" has run. Bind its statement again.", name);
  }
  if (const auto tag = name.empty() ? inserts_.Execute(*portal) : std::nullopt) {
    conversation_.portals().Erase(name);
    Reply(out_, 'C').String(*tag);
    return;
  }
  portal->Start(company_);
  if (const auto tag = portal->Send(max_rows > 0 ? max_rows : Portal::kAllRows)) {
    Reply(out_, 'C').String(*tag);
  } else {
    WriteEmpty('s', out_);
  }
}

void QueryFlow::Close(MessageReader message) {
  const bool is_statement = ReadIsStatement(message);
  const std::string_view name = message.String();
  message.End();
  if (is_statement) {
    conversation_.statements().Erase(name);
  } else {
    conversation_.portals().Erase(name);
  }
  WriteEmpty('3', out_);
}

}  // namespace orrery::postgres
