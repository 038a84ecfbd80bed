#pragma once

#include <protobuf-c/protobuf-c.h>

#include <cstddef>
#include <cstdint>
#include <memory_resource>

#include "proto/types/error.h"

namespace orrery::parser {

/// Holds the messages that libpg_query gives. protobuf-c's own way to free one visits every field
/// that each node could have, which takes longer than reading it did.
class MessageArena {
 public:
  /// The message lasts as long as the arena.
  template <typename Message>
  [[nodiscard]] const Message& Unpack(Message* (*unpack)(ProtobufCAllocator*, std::size_t,
                                                         const std::uint8_t*),
                                      const char* data, std::size_t size) {
    ProtobufCAllocator allocator{Allocate, [](void*, void*) {}, this};
    const Message* message = unpack(&allocator, size, reinterpret_cast<const std::uint8_t*>(data));
    Require(message != nullptr, "libpg_query's output can be read");
    return *message;
  }

  [[nodiscard]] std::size_t used_bytes() const { return used_bytes_; }

 private:
  static void* Allocate(void* self, std::size_t bytes) {
    auto& arena = *static_cast<MessageArena*>(self);
    arena.used_bytes_ += bytes;
    return arena.memory_.allocate(bytes, alignof(void*));
  }

  std::pmr::monotonic_buffer_resource memory_;
  std::size_t used_bytes_ = 0;
};

}  // namespace orrery::parser
