#pragma once

#include <string>
#include <string_view>

#include "proto/flight/ipc_generated.h"

/// The envelope that schemas and batches share. Only this folder's sources include it.
namespace orrery::flight {

/// Checks every offset in `header`, which outlives the result. Throws: kInvalidArgument.
[[nodiscard]] const ipc::Message& VerifiedMessage(const std::string& header, int max_depth = 32);

[[nodiscard]] std::string FinishMessage(flatbuffers::FlatBufferBuilder& builder, ipc::Header kind,
                                        flatbuffers::Offset<void> header, std::size_t body_bytes);

}  // namespace orrery::flight
