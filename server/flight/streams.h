#pragma once

#include <grpcpp/support/sync_stream.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "engine/api/result.h"
#include "proto/flight/flight.pb.h"
#include "proto/flight/ipc_reader.h"
#include "proto/flight/record_batch_writer.h"
#include "server/flight/call.h"
#include "server/flight/command.h"

namespace orrery::flight {

namespace protocol = ::arrow::flight::protocol;

/// The response of DoGet. Every call throws kCancelled if the client has gone.
class Download {
 public:
  Download(Call& call, grpc::ServerWriter<protocol::FlightData>& stream)
      : call_(call), stream_(stream) {}

  /// Starts the stream.
  void SendSchema(ArrowSchema schema);
  void Send(IpcMessage message);
  /// In messages of a size that any client accepts.
  void SendRows(const Batch& rows);
  /// The schema and all the rows.
  void SendResult(Result& result);

 private:
  Call& call_;
  grpc::ServerWriter<protocol::FlightData>& stream_;
  ArrowSchema schema_;
};

/// The request and response of DoPut.
class Upload {
 public:
  using Stream = grpc::ServerReaderWriter<protocol::PutResult, protocol::FlightData>;

  /// Reads the first message. Throws: kInvalidArgument if it has no command.
  Upload(Call& call, Stream& stream);

  [[nodiscard]] const Command& command() const { return *command_; }

  /// Waits for the schema. It has no fields if the client sends none.
  [[nodiscard]] const ArrowSchema& ReadSchema();
  /// The entries `orrery.NAME` of the schema's metadata, by NAME. Requires: `ReadSchema` came
  /// first.
  [[nodiscard]] const std::map<std::string, std::string>& options() const { return options_; }
  /// Returns only if the client ended the stream on purpose. Requires: `ReadSchema` came first.
  void ReadBatches(const std::function<void(const RecordBatch&)>& consume);

  void Reply(const google::protobuf::Message& result);
  void ReplyWithCount(std::uint64_t row_count);

 private:
  bool ReadMessage();

  Call& call_;
  Stream& stream_;
  protocol::FlightData message_;
  std::optional<Command> command_;
  std::optional<IpcReader> reader_;
  std::map<std::string, std::string> options_;
};

}  // namespace orrery::flight
