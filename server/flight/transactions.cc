#include "server/flight/transactions.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_split.h>
#include <utility>
#include "proto/flight/flight_sql.pb.h"
#include "server/flight/command.h"

namespace orrery::flight {
namespace {

namespace sql = arrow::flight::protocol::sql;
using ControlKind = TransactionControl::Kind;

void Control(Engine& engine, Call& call, const std::string& transaction_id,
             const TransactionControl& control) {
  if (transaction_id.empty() != (control.kind == ControlKind::kBegin)) {
    Fail(ErrorCode::kInvalidArgument, "The action names no transaction.");
  }
  TakeTransactionId(transaction_id, call.session());
  const absl::Cleanup tell_client = [&] { call.SetSessionCookie(); };
  engine.Control(control, call.activity());
}

template <typename Message>
bool RollsBack(const Message& request) {
  if (request.action() == Message::ENDING_UNSPECIFIED ||
      !Message::Ending_IsValid(request.action())) {
    Fail(ErrorCode::kInvalidArgument, "The action does not say whether to keep the changes.");
  }
  return request.action() == Message::ENDING_ROLLBACK;
}

}  // namespace

void ControlBySql(Engine& engine, Call& call, const TransactionControl& control) {
  const bool is_cookies = TransactionIdToSend(call.session()) == call.cookie;
  if (!is_cookies &&
      (control.kind == ControlKind::kCommit || control.kind == ControlKind::kRollback)) {
    Fail(ErrorCode::kUnsupported,
         "The driver began this transaction, so use its commit or rollback to end it.");
  }
  const absl::Cleanup tell_client = [&] {
    if (is_cookies) {
      call.SetCookie();
    }
    call.SetSessionCookie();
  };
  engine.Control(control, call.activity());
}

std::optional<std::string> ControlByAction(Engine& engine, Call& call,
                                           const arrow::flight::protocol::Action& action) {
  const std::string& type = action.type();
  if (type == "BeginTransaction") {
    Control(engine, call, "", {.kind = ControlKind::kBegin, .claims_connection = true});
    sql::ActionBeginTransactionResult result;
    result.set_transaction_id(call.session().transaction_id);
    return Command::Pack(result);
  }
  if (type == "EndTransaction") {
    const auto request = Command(action.body()).Expect<sql::ActionEndTransactionRequest>(type);
    call.rpc.Admit(type);
    Control(engine, call, request.transaction_id(),
            {RollsBack(request) ? ControlKind::kRollback : ControlKind::kCommit});
    return "";
  }
  if (type == "BeginSavepoint") {
    const auto request = Command(action.body()).Expect<sql::ActionBeginSavepointRequest>(type);
    // The client's names may repeat.
    const std::string name = fmt::format("flight {}", call.activity().id());
    Control(engine, call, request.transaction_id(), {ControlKind::kSavepoint, name});
    sql::ActionBeginSavepointResult result;
    result.set_savepoint_id(request.transaction_id() + "/" + name);
    return Command::Pack(result);
  }
  if (type == "EndSavepoint") {
    const auto request = Command(action.body()).Expect<sql::ActionEndSavepointRequest>(type);
    const std::pair<std::string, std::string> ids = absl::StrSplit(request.savepoint_id(), '/');
    Control(engine, call, ids.first,
            {RollsBack(request) ? ControlKind::kRollbackTo : ControlKind::kRelease, ids.second});
    return "";
  }
  return std::nullopt;
}

}  // namespace orrery::flight
