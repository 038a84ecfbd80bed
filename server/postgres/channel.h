#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/memory_budget.h"
#include "server/postgres/messages.h"
#include "server/sockets/socket_stream.h"

namespace orrery::postgres {

/// A connection's messages, in and out. Nothing here waits. Input takes memory only as it arrives,
/// whatever length it announces.
class Channel {
 public:
  /// What the next messages are like.
  enum class Framing {
    kStartup,  ///< Small, and without a type.
    kLogin,    ///< Small.
    kSession,
  };

  /// Takes over the socket. Large messages are counted in `memory`.
  Channel(int socket, MemoryBudget& memory) : stream_(socket), memory_(memory, "A message") {}

  [[nodiscard]] SocketStream& stream() { return stream_; }
  void set_framing(Framing framing) { framing_ = framing; }

  /// Reads once. False if nothing came. It ends the life of every message given so far.
  bool Receive();
  /// The next message, if it has arrived whole. Throws: a protocol violation that nothing can
  /// follow.
  [[nodiscard]] std::optional<Message> Next();
  /// The types of the next few messages that have at least begun to arrive. A `?` follows one
  /// that will be refused. None while the body of the first is arriving.
  [[nodiscard]] std::string TypesAhead() const;
  /// Shows the messages that `Next` will give, for as long as they are whole and `visit` agrees.
  void LookAhead(const std::function<bool(const Message&)>& visit) const;
  [[nodiscard]] bool has_input() const { return taken_ < in_.size() || bytes_to_skip_ > 0; }

  /// Whole messages are appended here.
  [[nodiscard]] std::string& out() { return out_; }
  /// Enough to be worth sending before more is added.
  [[nodiscard]] bool is_full() const;
  /// Sends what the socket takes. True if that was all.
  bool Send();

  /// Frees what large messages have left behind. It ends the life of every message given so far.
  void Shrink();

 private:
  [[nodiscard]] std::string_view unread() const { return std::string_view(in_).substr(taken_); }
  [[nodiscard]] Message Refuse(char type, std::size_t size, const Error& error);
  void DropTaken();

  SocketStream stream_;
  Framing framing_ = Framing::kStartup;
  std::string in_;
  std::size_t taken_ = 0;
  /// The rest of a message that was refused.
  std::size_t bytes_to_skip_ = 0;
  std::optional<Error> refusal_;
  MemoryReservation memory_;
  std::string out_;
  std::size_t sent_ = 0;
};

}  // namespace orrery::postgres
