#include "server/postgres/client_list.h"

#include <limits>
#include <random>

#include "server/postgres/client.h"

namespace orrery::postgres {

std::int32_t ClientList::Add(Client& client) {
  const auto secret = static_cast<std::int32_t>(std::random_device()());
  const MutexLock lock(mutex_);
  do {
    last_id_ = last_id_ % std::numeric_limits<std::int32_t>::max() + 1;
  } while (!entries_.try_emplace(last_id_, Entry{&client, secret}).second);
  client.session.process_id = last_id_;
  return secret;
}

void ClientList::Remove(const Client& client) {
  const MutexLock lock(mutex_);
  entries_.erase(client.session.process_id);
}

void ClientList::Cancel(std::int32_t process_id, std::int32_t secret) {
  const MutexLock lock(mutex_);
  if (const auto found = entries_.find(process_id);
      found != entries_.end() && found->second.secret == secret) {
    found->second.client->wants_cancel = true;
  }
}

bool ClientList::Send(BackendSignal signal, std::int32_t process_id, const Caller& sender) {
  const MutexLock lock(mutex_);
  const auto found = entries_.find(process_id);
  if (found == entries_.end() || !sender.Oversees(found->second.client->session.caller)) {
    return false;
  }
  Client& client = *found->second.client;
  if (signal == BackendSignal::kTerminate) {
    client.is_terminated = true;
    client.channel.stream().EndInput();
  }
  client.wants_cancel = true;
  return true;
}

}  // namespace orrery::postgres
