#include "server/native/copy_call.h"

#include <optional>

#include "storage/replication/replication.h"

namespace orrery {

void ServeCopy(Replication& replication, const v1::BackupRequest& request, Request& rpc,
               CopyCallStream& stream) {
  Holdings held{.manifest = request.manifest()};
  for (const v1::BackupRequest::File& file : request.files()) {
    held.files.push_back({file.name(), file.length(),
                          file.has_checksum() ? std::optional(file.checksum()) : std::nullopt});
  }
  v1::BackupResponse response;
  const auto send = [&](const SnapshotPiece& piece) {
    response.mutable_file_name()->assign(piece.file_name);
    response.set_offset(piece.offset);
    response.mutable_data()->assign(piece.data);
    response.mutable_unused_files()->Assign(piece.unused_files.begin(), piece.unused_files.end());
    rpc.Write(stream, response);
  };
  replication.Send(held, send, rpc.activity().cancellation());
}

}  // namespace orrery
