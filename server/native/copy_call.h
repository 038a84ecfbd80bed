#pragma once

#include <grpcpp/support/sync_stream.h>

#include "proto/orrery/v1/orrery.pb.h"
#include "server/admission/request.h"

namespace orrery {

class Replication;

using CopyCallStream = grpc::ServerSplitStreamer<v1::BackupRequest, v1::BackupResponse>;

/// Sends what the folder of a backup or a replica lacks.
void ServeCopy(Replication& replication, const v1::BackupRequest& request, Request& rpc,
               CopyCallStream& stream);

}  // namespace orrery
