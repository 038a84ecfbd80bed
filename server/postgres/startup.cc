#include "server/postgres/startup.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "proto/types/qualified_name.h"
#include "proto/types/sql_states.h"
#include "server/postgres/call.h"

namespace orrery::postgres {
namespace {

constexpr std::int32_t VersionCode(int major, int minor) { return major << 16 | minor; }

constexpr std::int32_t kProtocolVersion = VersionCode(3, 0);
constexpr std::int32_t kCancelRequest = VersionCode(1234, 5678);
constexpr std::int32_t kTlsRequest = VersionCode(1234, 5679);
constexpr std::int32_t kGssRequest = VersionCode(1234, 5680);
constexpr int kAuthenticated = 0;
constexpr int kSendPassword = 3;

/// At spaces. A backslash keeps the character after it.
std::vector<std::string> SplitOptions(std::string_view options) {
  std::vector<std::string> words(1);
  bool is_escaped = false;
  for (const char c : options) {
    if (std::exchange(is_escaped, false) || (c != '\\' && !absl::ascii_isspace(c))) {
      words.back() += c;
    } else if (c == '\\') {
      is_escaped = true;
    } else {
      words.emplace_back();
    }
  }
  std::erase(words, "");
  return words;
}

void TakeOptions(std::string_view options, Settings& settings) {
  const std::vector<std::string> words = SplitOptions(options);
  for (auto word = words.begin(); word != words.end(); ++word) {
    std::string assignment;
    if (*word == "-c" && word + 1 != words.end()) {
      assignment = *++word;
    } else if (word->starts_with("-c") || word->starts_with("--")) {
      assignment = word->substr(2);
    }
    const std::size_t equals = assignment.find('=');
    if (equals == std::string::npos) {
      Fail(sqlstate::kSyntaxError, "An option is written -c NAME=VALUE, not \"{}\".", *word);
    }
    std::string name = assignment.substr(0, equals);
    std::ranges::replace(name, '-', '_');
    settings.Set(name, assignment.substr(equals + 1));
  }
}

void TakeParameter(const std::string& name, const std::string& value, Settings& settings) {
  if (name == "database") {
    if (!value.empty() && value != kCatalogName) {
      Fail(sqlstate::kUndefinedDatabase, R"(There is no database "{}". The only one is "{}".)",
           value, kCatalogName);
    }
  } else if (name == "replication") {
    if (value != "false" && value != "off" && value != "no" && value != "0") {
      Fail(ErrorCode::kUnsupported, "Replication connections are not supported.");
    }
  } else if (name == "options") {
    TakeOptions(value, settings);
  } else if (name != "user") {
    settings.Set(name, value);
  }
}

}  // namespace

Startup::Progress Startup::Answer(const Message& message) {
  MessageReader reader(message.body);
  if (message.type == 'X') {
    return Progress::kEnded;
  }
  if (!parameters_.empty()) {
    if (message.type != 'p') {
      Fail(sqlstate::kProtocolViolation, "The client must send its password first.");
    }
    client_.credentials.token = reader.String();
    reader.End();
    if (client_.credentials.token.empty()) {
      Fail(ErrorCode::kUnauthenticated, "This server needs a token. Give it as the password.");
    }
    LogIn();
    return Progress::kLoggedIn;
  }
  const std::int32_t code = reader.Int32();
  if (code == kCancelRequest) {
    // The key is proof enough, and most clients send it without TLS.
    const std::int32_t process_id = reader.Int32();
    service_.clients.Cancel(process_id, reader.Int32());
    return Progress::kEnded;
  }
  if (code == kTlsRequest) {
    AnswerEncryptionRequest(was_asked_for_tls_, service_.options.tls);
  } else if (code == kGssRequest) {
    AnswerEncryptionRequest(was_asked_for_gss_, nullptr);
  } else {
    return Introduce(code, reader);
  }
  return Progress::kGoesOn;
}

void Startup::AnswerEncryptionRequest(bool& was_asked, const TlsContext* tls) {
  Channel& channel = client_.channel;
  if (std::exchange(was_asked, true) || channel.stream().has_tls()) {
    Fail(sqlstate::kProtocolViolation, "The client has asked for encryption before.");
  }
  // Bytes that came ahead of the handshake would pass for encrypted ones.
  if (tls != nullptr && channel.has_input()) {
    Fail(sqlstate::kProtocolViolation, "The client sent more before TLS was agreed.");
  }
  channel.out() += tls != nullptr ? 'S' : 'N';
  if (!channel.Send()) {
    Fail(sqlstate::kProtocolViolation, "The client does not read.");
  }
  if (tls != nullptr) {
    channel.stream().StartTls(*tls);
  }
}

Startup::Progress Startup::Introduce(std::int32_t version, MessageReader parameters) {
  Channel& channel = client_.channel;
  if (version >> 16 != kProtocolVersion >> 16) {
    Fail(ErrorCode::kUnsupported, "The client speaks protocol {}.{}, and the server 3.0.",
         version >> 16, version & 0xFFFF);
  }
  if (service_.options.tls != nullptr && !channel.stream().has_tls()) {
    Fail(sqlstate::kInvalidAuthorization,
         "This server takes only TLS connections. Connect with sslmode=verify-full.");
  }
  if (welcome_ == Welcome::kOneTooMany) {
    Fail(sqlstate::kTooManyConnections,
         "The server has too many connections. Close some, or raise --max-connections.");
  }
  std::vector<std::string_view> extensions;
  for (std::string_view name; !(name = parameters.String()).empty();) {
    const std::string_view value = parameters.String();
    if (name.starts_with("_pq_.")) {
      extensions.push_back(name);
    } else {
      // A setting that is named by itself wins over one in `options`.
      parameters_.emplace(name == "options" ? parameters_.begin() : parameters_.end(), name, value);
    }
  }
  parameters.End();
  if (parameters_.empty()) {
    Fail(sqlstate::kInvalidAuthorization, "The client names no user.");
  }
  if (version != kProtocolVersion || !extensions.empty()) {
    Reply reply(channel.out(), 'v');
    reply.Int32(kProtocolVersion).Int32(static_cast<std::int64_t>(extensions.size()));
    for (const std::string_view name : extensions) {
      reply.String(name);
    }
  }
  if (!service_.options.asks_for_password) {
    LogIn();
    return Progress::kLoggedIn;
  }
  // SCRAM would need another hash of each token than the token file has.
  Reply(channel.out(), 'R').Int32(kSendPassword);
  channel.set_framing(Channel::Framing::kLogin);
  return Progress::kGoesOn;
}

void Startup::LogIn() {
  Session& session = client_.session;
  client_.credentials.certificate_name = client_.channel.stream().CertificateName();
  Call call(client_, "PostgresLogin");
  call.Run([&] {
    for (const auto& [name, value] : parameters_) {
      TakeParameter(name, value, session.defaults);
    }
    call.activity().session().defaults = session.defaults;
    client_.engine.AwaitSettings(call.activity());
    session.caller = call.activity().caller();
  });
  const std::int32_t secret = service_.clients.Add(client_);
  Reply(client_.channel.out(), 'R').Int32(kAuthenticated);
  Reply(client_.channel.out(), 'K').Int32(session.process_id).Int32(secret);
}

}  // namespace orrery::postgres
