#pragma once

#include <google/protobuf/any.pb.h>

#include <optional>
#include <string>
#include <string_view>

namespace orrery::flight {

/// A Flight SQL message, as it travels in a descriptor, a ticket or an action.
class Command {
 public:
  /// Throws: kInvalidArgument.
  explicit Command(const std::string& bytes);

  /// Nothing if it is another message. Throws: kInvalidArgument if it is malformed, and
  /// kUnsupported if it names a transaction.
  template <typename Message>
  [[nodiscard]] std::optional<Message> As() const {
    if (!any_.Is<Message>()) {
      return std::nullopt;
    }
    Message message;
    Unpack(message);
    if constexpr (requires { message.transaction_id(); }) {
      RefuseTransaction(message.transaction_id());
    }
    return message;
  }

  /// Such as `CommandGetTables`.
  [[nodiscard]] std::string name() const;

  /// Throws: kUnsupported, naming the command and `rpc`.
  [[noreturn]] void Refuse(std::string_view rpc) const;

  [[nodiscard]] static std::string Pack(const google::protobuf::Message& message);

 private:
  void Unpack(google::protobuf::Message& message) const;
  static void RefuseTransaction(const std::string& id);

  google::protobuf::Any any_;
};

}  // namespace orrery::flight
