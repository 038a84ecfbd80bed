#include "server/flight/call.h"

#include <string_view>

#include "engine/api/statement.h"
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

Call::Call(Rpc& rpc, const grpc::ServerContext& context) : rpc(rpc) {
  for (const auto& header : context.client_metadata()) {
    const std::string_view name(header.first.data(), header.first.size());
    const std::string_view value(header.second.data(), header.second.size());
    if (name == "orrery-time-zone") {
      zone_name = value;
      zone = RequestZone(value);
    } else if (name == "orrery-types") {
      result_types = ResultTypesNamed(value);
    } else if (name.starts_with("orrery-")) {
      Fail(ErrorCode::kInvalidArgument,
           "The header {} is not known. Flight SQL takes orrery-time-zone and orrery-types.", name);
    }
  }
}

}  // namespace orrery::flight
