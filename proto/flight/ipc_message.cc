#include "proto/flight/ipc_message.h"

#include <cstdint>

#include "proto/flight/malformed.h"

namespace orrery::flight {
namespace {

constexpr std::int16_t kMetadataVersion = 4;
constexpr flatbuffers::uoffset_t kMaxTables = 200'000;

}  // namespace

const ipc::Message& VerifiedMessage(const std::string& header, int max_depth) {
  flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(header.data()),
                                 header.size(), max_depth, kMaxTables);
  CheckWellFormed(ipc::VerifyMessageBuffer(verifier), "a message's header cannot be read");
  const ipc::Message& message = *ipc::GetMessage(header.data());
  if (message.version() != kMetadataVersion) {
    Fail(ErrorCode::kUnsupported, "The Arrow data has metadata version V{}, but only V5 is read.",
         message.version() + 1);
  }
  return message;
}

std::string FinishMessage(flatbuffers::FlatBufferBuilder& builder, ipc::Header kind,
                          flatbuffers::Offset<void> header, std::size_t body_bytes) {
  builder.Finish(ipc::CreateMessage(builder, kMetadataVersion, kind, header,
                                    static_cast<std::int64_t>(body_bytes)));
  return {reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize()};
}

}  // namespace orrery::flight
