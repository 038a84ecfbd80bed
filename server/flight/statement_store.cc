#include "server/flight/statement_store.h"

#include <openssl/rand.h>

#include <iterator>
#include <string_view>
#include <utility>

#include "proto/types/error.h"

namespace orrery::flight {
namespace {

std::string RandomHandle() {
  constexpr int kHandleBytes = 16;
  std::string handle(kHandleBytes, '\0');
  Require(RAND_bytes(reinterpret_cast<unsigned char*>(handle.data()), kHandleBytes) == 1,
          "the system has random bytes");
  return handle;
}

}  // namespace

std::size_t ByteSize(const Value& parameter) {
  const bool has_text = parameter.type().holds_views() && !parameter.is_null();
  return sizeof(Value) + (has_text ? parameter.As<std::string_view>().size() : 0);
}

void StatementStore::Shelf::Erase(const std::string& handle) {
  if (const auto node = by_handle.extract(handle)) {
    bytes -= node.mapped()->bytes;
    entries.erase(node.mapped());
  }
}

std::string StatementStore::Add(const std::string& caller, StoredStatement statement,
                                Clock::time_point now) {
  std::string handle = RandomHandle();
  Put(caller, handle, std::move(statement), now);
  return handle;
}

std::shared_ptr<const StoredStatement> StatementStore::Find(const std::string& caller,
                                                            const std::string& handle,
                                                            Clock::time_point now) {
  const MutexLock lock(mutex_);
  DropExpired(now);
  Shelf& shelf = shelves_[caller];
  const auto found = shelf.by_handle.find(handle);
  if (found == shelf.by_handle.end()) {
    Fail(ErrorCode::kNotFound,
         "The {} is not known. It may be finished with, expired, or another caller's. Send the "
         "statement again.",
         noun_);
  }
  found->second->last_used = now;
  shelf.entries.splice(shelf.entries.end(), shelf.entries, found->second);
  return found->second->statement;
}

void StatementStore::Bind(const std::string& caller, const std::string& handle,
                          ParameterSets parameters) {
  StoredStatement statement = *Find(caller, handle);
  statement.parameters = std::move(parameters);
  Put(caller, handle, std::move(statement), Clock::now());
}

bool StatementStore::Remove(const std::string& caller, const std::string& handle) {
  const MutexLock lock(mutex_);
  Shelf& shelf = shelves_[caller];
  const bool was_there = shelf.by_handle.contains(handle);
  shelf.Erase(handle);
  return was_there;
}

void StatementStore::Sweep() {
  const MutexLock lock(mutex_);
  DropExpired(Clock::now());
}

void StatementStore::Put(const std::string& caller, const std::string& handle,
                         StoredStatement statement, Clock::time_point now) {
  // A result holds its first rows in memory, and a file.
  constexpr std::size_t kResultBytes = std::size_t{128} << 10;
  std::size_t bytes = statement.sql.size() + (statement.result ? kResultBytes : 0);
  for (const std::vector<Value>& parameters : statement.parameters) {
    for (const Value& parameter : parameters) {
      bytes += ByteSize(parameter);
    }
  }
  const MutexLock lock(mutex_);
  DropExpired(now);
  Shelf& shelf = shelves_[caller];
  shelf.Erase(handle);
  while (!shelf.entries.empty() && (shelf.entries.size() >= limits_.statements_per_caller ||
                                    shelf.bytes + bytes > limits_.bytes_per_caller)) {
    shelf.Erase(shelf.entries.front().handle);
  }
  shelf.entries.push_back(
      {handle, std::make_shared<const StoredStatement>(std::move(statement)), bytes, now});
  shelf.by_handle[handle] = std::prev(shelf.entries.end());
  shelf.bytes += bytes;
}

void StatementStore::DropExpired(Clock::time_point now) {
  for (auto next = shelves_.begin(); next != shelves_.end();) {
    Shelf& shelf = next->second;
    while (!shelf.entries.empty() && now - shelf.entries.front().last_used > limits_.idle_time) {
      shelf.Erase(shelf.entries.front().handle);
    }
    next = shelf.entries.empty() ? shelves_.erase(next) : std::next(next);
  }
}

}  // namespace orrery::flight
