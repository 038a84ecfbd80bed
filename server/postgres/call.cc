#include "server/postgres/call.h"

#include <absl/cleanup/cleanup.h>

#include <optional>
#include <utility>

#include "engine/api/session_state.h"
#include "engine/system/setting_definitions.h"

namespace orrery::postgres {

Call::Call(Client& client, std::string_view name)
    : client_(client),
      passage_(client.gate, {{name, Role::kLimited}, client.credentials, client.session}, *this) {}

Call::~Call() {
  if (client_.working == this) {
    client_.working = nullptr;
  }
}

void Call::Run(const std::function<void()>& body) {
  if (is_running_) {
    body();
    return;
  }
  const std::optional<Error> error = passage_.Run([&](Request&) {
    Call* const outer = std::exchange(client_.running, this);
    std::optional<WaitScope> outer_waits;
    if (outer != nullptr) {
      CarryState(outer->activity().session(), client_.session);
      outer_waits.emplace(outer->activity().cancellation());
    } else if (client_.working != this) {
      if (client_.working != nullptr) {
        client_.working->Suspend();
      }
      client_.working = this;
    }
    Resume();
    is_running_ = true;
    CarryState(client_.session, activity().session());
    const absl::Cleanup leave = [&] {
      CarryState(activity().session(), client_.session);
      is_running_ = false;
      client_.running = outer;
      if (outer != nullptr) {
        Suspend();
        CarryState(client_.session, outer->activity().session());
      }
    };
    if (IsCalledOff()) {
      activity().cancellation().Cancel();
    }
    if (!has_committed_) {
      activity().cancellation().Check();
    }
    body();
  });
  if (error) {
    throw Error(*error);
  }
}

void Call::Suspend() {
  if (client_.working == this) {
    client_.working = nullptr;
  }
  if (!std::exchange(is_suspended_, true)) {
    activity().cancellation().ReplaceDeadline(Cancellation::Clock::time_point::max());
    request().Suspend();
  }
}

void Call::Resume() {
  if (!std::exchange(is_suspended_, false)) {
    return;
  }
  request().Resume();
  if (const std::string* timeout = client_.session.in_force.Find(kStatementTimeoutSetting);
      timeout != nullptr && *timeout != "0" && !has_committed_) {
    activity().cancellation().ReplaceDeadline(Cancellation::Clock::now() + ParseTimeout(*timeout));
  }
}

void Call::Admit(std::string_view sql) {
  if (std::exchange(is_admitted_, true)) {
    activity().SetText(sql);
    request().HoldStatement(sql);
  } else {
    request().Admit(sql);
  }
}

void Call::NoteCommit() {
  has_committed_ = true;
  activity().cancellation().ReplaceDeadline(Cancellation::Clock::time_point::max());
}

bool Call::IsCalledOff() const {
  return was_dropped_ || (is_running_ && client_.wants_cancel && !has_committed_);
}

bool Call::HasGone() const {
  return IsCalledOff() || (is_running_ && client_.channel.stream().HasHungUp());
}

bool Call::WasCutOff() const { return client_.channel.stream().is_closed(); }

void Call::Await(const std::function<bool()>& attempt) {
  if (attempt()) {
    return;
  }
  const SocketStream& stream = client_.channel.stream();
  request().AwaitClient([&] {
    while (!stream.is_closed() && !IsCalledOff()) {
      stream.Await(Cancellation::kCheckInterval);
      if (attempt()) {
        return true;
      }
    }
    return false;
  });
}

void Call::Flush() {
  Await([&] { return client_.channel.Send(); });
}

void Call::FlushIfFull() {
  if (client_.channel.is_full()) {
    Flush();
  }
}

Message Call::AwaitMessage() {
  Channel& channel = client_.channel;
  std::optional<Message> message;
  while (!(message = channel.Next())) {
    Flush();
    Await([&] { return channel.Receive(); });
  }
  if (message->refusal != nullptr) {
    throw Error(*message->refusal);
  }
  return *message;
}

}  // namespace orrery::postgres
