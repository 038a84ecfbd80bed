#include "client/sources/database/replication/change_stream.h"

#include <fmt/format.h>

#include "client/sources/database/postgres/output_settings.h"
#include "client/sources/database/postgres/postgres_connection.h"
#include "proto/types/error.h"

namespace orrery::sources {

ChangeStream::ChangeStream(const std::string& url, const std::string& slot, Lsn start)
    : connection_(
          std::make_unique<PostgresConnection>(url, PostgresConnection::Mode::kReplication)) {
  connection_->ExecuteScript(PostgresOutputSettings(SettingScope::kSession));
  // Nothing is sent while Orrery writes, however long that takes. TCP notices a peer that is gone.
  connection_->ExecuteScript("SET wal_sender_timeout = 0; SET tcp_keepalives_idle = 30");
  connection_->ExecuteScript(fmt::format(
      "START_REPLICATION SLOT {0} LOGICAL {1} (proto_version '1', publication_names '{0}')", slot,
      LsnText(start)));
}

ChangeStream::~ChangeStream() = default;

std::optional<pgoutput::Message> ChangeStream::Next(absl::Duration wait) {
  try {
    return connection_->Receive(wait, message_) ? std::optional(pgoutput::Decode(message_))
                                                : std::nullopt;
  } catch (const Error& error) {
    // Somebody has dropped the publication.
    throw error.code() == ErrorCode::kNotFound ? Error(ErrorCode::kConflict, error.what()) : error;
  }
}

void ChangeStream::Confirm(Lsn end) { connection_->Send(pgoutput::EncodeConfirmation(end)); }

}  // namespace orrery::sources
