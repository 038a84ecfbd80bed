#include "server/flight/call.h"

#include <string_view>

#include <absl/strings/str_split.h>
#include <utility>
#include "engine/system/setting_definitions.h"
#include "proto/types/calendar.h"
#include "proto/types/error.h"

namespace orrery::flight {
namespace {

ResultTypes ResultTypesNamed(std::string_view name) {
  if (name != "exact" && name != "simple") {
    Fail(ErrorCode::kInvalidArgument,
         R"(The header orrery-types is "exact" or "simple", not "{}".)", name);
  }
  return name == "exact" ? ResultTypes::kExact : ResultTypes::kSimple;
}

}  // namespace

Call::Call(Request& rpc, grpc::ServerContext& context) : rpc(rpc), context(context) {
  for (const auto& header : context.client_metadata()) {
    const std::string_view name(header.first.data(), header.first.size());
    const std::string_view value(header.second.data(), header.second.size());
    if (name == "orrery-time-zone") {
      session().SetDefaultZone(std::string(value));
      session().zone = value.empty() ? absl::UTCTimeZone() : TimeZoneNamed(value);
    } else if (name == "orrery-types") {
      result_types = ResultTypesNamed(value);
    } else if (name == "cookie") {
      for (const absl::string_view pair :
           absl::StrSplit(absl::string_view(value.data(), value.size()), absl::ByAnyChar("; "))) {
        const std::pair<std::string, std::string> parts = absl::StrSplit(pair, '=');
        if (parts.first == kTransactionHeader) {
          TakeTransactionId(cookie.emplace(parts.second), session());
          session().keeps_state = true;
        } else if (parts.first == kSessionHeader) {
          TakeSessionState(session_cookie = parts.second, session());
        }
      }
    } else if (name == "user-agent") {
      uses_wall_clock = value.find("grpc-java") != value.npos;
      is_adbc = value.find("ADBC Flight SQL Driver") != value.npos;
    } else if (name.starts_with("orrery-") && name != kMinCommitHeader) {
      Fail(ErrorCode::kInvalidArgument,
           "The header {} is not known. Flight SQL takes orrery-time-zone, orrery-types and {}.",
           name, kMinCommitHeader);
    }
  }
  // If it comes back, the client can be trusted to stay in a transaction.
  if (!cookie) {
    SetCookie();
  }
}

void Call::Join(const std::string& transaction_id) {
  if (!transaction_id.empty()) {
    session().transaction_id = transaction_id;
  }
}

void Call::SetCookie() {
  if (const std::string id = TransactionIdToSend(session()); cookie != id) {
    context.AddInitialMetadata("set-cookie",
                               fmt::format("{}={}", kTransactionHeader, cookie.emplace(id)));
  }
}

void Call::SetSessionCookie() {
  if (std::string state = SessionStateToSend(session()); session_cookie != state) {
    context.AddInitialMetadata("set-cookie", fmt::format("{}={}", kSessionHeader, state));
    session_cookie = std::move(state);
  }
}

ArrowSchema Call::ResultSchema(const Schema& schema) const {
  // The client's wall clock is in the zone of its header, whatever SET has done.
  const std::string zone_name(session().defaults.Get(kTimeZoneSetting));
  ArrowSchema arrow = ToArrow(schema, result_types);
  for (ArrowField& field : arrow) {
    // Java knows IANA's names, and reads offsets otherwise.
    field.zone = uses_wall_clock && zone_name.find('/') != std::string::npos ? zone_name : "UTC";
    for (ArrowField& element : field.children) {
      element.zone = field.zone;
    }
  }
  return arrow;
}

ArrowField Call::ParameterField(const Field& parameter) const {
  ArrowField field = ToArrow(parameter);
  // The JDBC driver binds milliseconds whatever unit it is told. Any unit may still be bound.
  field.type.unit = TimeUnit::kMillisecond;
  field.type.bits = field.type.kind == ArrowKind::kTime ? 32 : field.type.bits;
  field.type.has_zone = field.type.has_zone && !uses_wall_clock;
  return field;
}

}  // namespace orrery::flight
