#include "server/postgres/bind_message.h"

#include <optional>
#include <utility>

#include "proto/types/sql_states.h"
#include "server/postgres/conversation.h"
#include "server/postgres/values/parameters.h"

namespace orrery::postgres {
namespace {

std::vector<Format> ReadFormats(MessageReader& message) {
  std::vector<Format> formats;
  for (std::size_t count = message.Int16(); formats.size() < count;) {
    const std::uint16_t code = message.Int16();
    if (code > 1) {
      Fail(sqlstate::kProtocolViolation, "There is no format {}. Text is 0 and binary is 1.", code);
    }
    formats.push_back(static_cast<Format>(code));
  }
  return formats;
}

}  // namespace

BindMessage ReadBind(MessageReader message, Conversation& conversation) {
  const std::string_view name = message.String();
  const std::shared_ptr<Statement> statement = conversation.statements().Find(message.String());
  conversation.block().CheckAccepts(*statement);
  const std::vector<Format> formats = ReadFormats(message);
  const std::size_t count = message.Int16();
  if (count != statement->declared_types.size()) {
    Fail(sqlstate::kProtocolViolation, "The statement has {} parameters, but Bind gives {} values.",
         statement->declared_types.size(), count);
  }
  if (formats.size() > 1 && formats.size() != count) {
    Fail(sqlstate::kProtocolViolation, "Bind gives {} formats for {} values.", formats.size(),
         count);
  }
  MemoryReservation memory = conversation.Reserve(message.size() + count * sizeof(Value), name);
  std::vector<Value> parameters;
  for (std::size_t index = 0; index < count; ++index) {
    const std::int32_t size = message.Int32();
    const auto bytes =
        size == -1 ? std::nullopt : std::optional(message.Bytes(static_cast<std::uint32_t>(size)));
    const Format format = formats.empty() ? Format::kText : formats[index % formats.size()];
    // Text of no declared type is read as a quoted literal is: by its place in the statement.
    Oid type = type_oid::kText;
    if (statement->declared_types[index] != 0) {
      type = statement->declared_types[index];
    } else if (format == Format::kBinary) {
      conversation.Describe(*statement);
      type = statement->ParameterType(index);
    }
    try {
      parameters.push_back(
          DecodeParameter(bytes, type, format, conversation.client().session.zone));
    } catch (const Error& error) {
      Fail(error.kind(), "Parameter ${}: {}", index + 1, error.what());
    }
  }
  std::vector<Format> result_formats = ReadFormats(message);
  message.End();
  return {name, statement, std::move(parameters), std::move(result_formats), std::move(memory)};
}

}  // namespace orrery::postgres
