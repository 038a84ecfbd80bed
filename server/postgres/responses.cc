#include "server/postgres/responses.h"

#include "engine/system/pg_catalog/oids.h"
#include "proto/types/postgres_oids.h"
#include "proto/types/sql_states.h"
#include "proto/types/utf8.h"
#include "server/postgres/messages.h"

namespace orrery::postgres {
namespace {

void AddReport(Reply& reply, std::string_view severity, std::string_view state,
               std::string_view message) {
  reply.Int8('S').String(severity).Int8('V').String(severity);
  reply.Int8('C').String(state).Int8('M').String(message);
}

void WriteReport(char type, std::string_view severity, std::string_view state,
                 std::string_view message, std::string& out) {
  Reply reply(out, type);
  AddReport(reply, severity, state, message);
  reply.Int8(0);
}

}  // namespace

std::string_view SqlStateOf(const Error& error) {
  if (const char* state = error.kind().sql_state) {
    return state;
  }
  switch (error.code()) {
    case ErrorCode::kInvalidArgument:
      return "42000";
    case ErrorCode::kBadValue:
      return "22023";
    case ErrorCode::kNotFound:
      return "42704";
    case ErrorCode::kAlreadyExists:
      return "42710";
    case ErrorCode::kConstraint:
      return "23000";
    case ErrorCode::kUnsupported:
      return "0A000";
    case ErrorCode::kConflict:
      return "40001";
    case ErrorCode::kResourceExhausted:
      return "53000";
    case ErrorCode::kCancelled:
    case ErrorCode::kDeadlineExceeded:
      return "57014";
    case ErrorCode::kUnauthenticated:
      return "28P01";
    case ErrorCode::kPermissionDenied:
      return "42501";
    case ErrorCode::kUnavailable:
      return "58000";
    case ErrorCode::kIo:
      return "58030";
    case ErrorCode::kDataLoss:
      return "XX001";
    case ErrorCode::kInternal:
      break;
  }
  return "XX000";
}

void WriteError(const Error& error, std::string_view sql, std::string& out) {
  Reply reply(out, 'E');
  AddReport(reply, "ERROR", SqlStateOf(error), error.what());
  if (error.position() && !sql.empty() && *error.position() <= sql.size()) {
    reply.Int8('P').String(std::to_string(CountCharacters(sql.substr(0, *error.position())) + 1));
  }
  if (sqlstate::Is(error, sqlstate::kChangedResultType)) {
    // By the name of this routine of PostgreSQL's, drivers know to prepare the statement again.
    reply.Int8('R').String("RevalidateCachedQuery");
  }
  reply.Int8(0);
}

void WriteFatal(const Error& error, std::string& out) {
  WriteReport('E', "FATAL", SqlStateOf(error), error.what(), out);
}

void WriteNotice(std::string_view message, std::string& out) {
  WriteReport('N', "NOTICE", "00000", message, out);
}

void WriteWarning(const Error& error, std::string& out) {
  WriteReport('N', "WARNING", SqlStateOf(error), error.what(), out);
}

void WriteRowDescription(const Schema& schema, const ColumnSources& sources,
                         std::span<const Format> formats, std::string& out) {
  Reply reply(out, 'T');
  reply.Int16(static_cast<int>(schema.size()));
  for (std::size_t column = 0; column < schema.size(); ++column) {
    const Type type = schema[column].type;
    const ColumnSource source = sources.empty() ? ColumnSource() : sources[column];
    reply.String(schema[column].name).Int32(source.table != 0 ? RelationOid(source.table) : 0);
    reply.Int16(source.table != 0 ? static_cast<int>(source.position) + 1 : 0);
    reply.Int32(OidOf(type)).Int16(LengthOf(type)).Int32(ModifierOf(type));
    reply.Int16(static_cast<int>(formats.empty() ? Format::kText : formats[column]));
  }
}

}  // namespace orrery::postgres
