#pragma once

#include <string>
#include <string_view>

#include "server/postgres/conversation.h"
#include "server/postgres/insert_batch.h"
#include "server/postgres/setting_reports.h"

namespace orrery::postgres {

/// Answers the messages of a client that has logged in: simple and extended queries.
class QueryFlow {
 public:
  /// Tells the client that it is ready.
  QueryFlow(Client& client, MemoryBudget& memory);

  enum class Progress { kAnswered, kNeedsInput, kEnded };
  /// Answers the next message. Throws: an Error that ends the connection.
  Progress Step();

  /// The connection is about to wait for its client, and gives up its turn.
  void Rest();
  /// Frees the portals that were cancelled as they waited. Returns whether any are still open.
  bool TendPortals();

 private:
  void Answer(const Message& message);
  void Report(const Error& error);
  void WriteReady();

  void Query(MessageReader message);
  void Parse(MessageReader message);
  void Bind(MessageReader message);
  void DescribeStatement(std::string_view name);
  void DescribePortal(std::string_view name);
  void Execute(MessageReader message);
  void Close(MessageReader message);

  Client& client_;
  std::string& out_;
  Conversation conversation_;
  InsertBatch inserts_;
  SettingReports reports_;
  /// After an error in an extended query, up to the next Sync.
  bool is_skipping_ = false;
  /// For a portal that the current message starts.
  Portal::Company company_ = Portal::Company::kAlone;
};

}  // namespace orrery::postgres
