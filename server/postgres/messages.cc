#include "server/postgres/messages.h"

#include <algorithm>
#include <iterator>

#include "proto/types/sql_states.h"
#include "proto/types/utf8.h"

namespace orrery::postgres {

std::string_view MessageReader::Bytes(std::size_t count) {
  if (count > rest_.size()) {
    Fail(sqlstate::kProtocolViolation, "The client's message ends too early.");
  }
  const std::string_view bytes = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return bytes;
}

std::string_view MessageReader::String() {
  const std::string_view text = Bytes(rest_.find('\0'));
  Byte();
  if (!IsUtf8(text)) {
    Fail(sqlstate::kInvalidEncoding,
         "The client's text is not valid UTF-8. Set the client's encoding to UTF8.");
  }
  return text;
}

void MessageReader::End() const {
  if (!rest_.empty()) {
    Fail(sqlstate::kProtocolViolation, "The client's message has {} bytes too many.", rest_.size());
  }
}

Reply::Reply(std::string& out, char type) : out_(out), start_(out.size()) {
  const char header[] = {type, 0, 0, 0, 0};
  out_.append(header, sizeof header);
}

Reply::~Reply() {
  if (std::uncaught_exceptions() > exceptions_) {
    out_.resize(start_);
    return;
  }
  StoreBigEndian(static_cast<std::uint32_t>(out_.size() - start_ - 1), &out_[start_ + 1]);
}

Reply& Reply::String(std::string_view text) {
  std::ranges::remove_copy(text, std::back_inserter(out_), '\0');
  return Int8(0);
}

Reply& Reply::Bytes(std::string_view bytes) {
  out_ += bytes;
  return *this;
}

}  // namespace orrery::postgres
