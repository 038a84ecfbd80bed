#include "server/access/token_file.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <map>
#include <utility>

#include "engine/parse/names.h"
#include "proto/types/error.h"
#include "server/access/text_file.h"
#include "storage/catalog/grants.h"

namespace orrery {
namespace {

constexpr std::string_view kHashPrefix = "sha256:";
constexpr std::size_t kHashLength = kHashPrefix.size() + 2 * SHA256_DIGEST_LENGTH;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::size_t kTokenBytes = 24;

std::string Hash(std::string_view token) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(), digest.data());
  return fmt::format("{}{:02x}", kHashPrefix, fmt::join(digest, ""));
}

std::string RandomToken() {
  std::array<unsigned char, kTokenBytes> bytes{};
  Require(RAND_bytes(bytes.data(), bytes.size()) == 1, "the system has a source of randomness");
  return fmt::format("orrery_{:02x}", fmt::join(bytes, ""));
}

// No message here quotes its input, which could be a token in the wrong place.
Caller ParseCaller(std::string_view name, std::string_view role_name) {
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("_-.@").find(c) != std::string_view::npos;
  };
  if (name.empty() || !std::ranges::all_of(name, allowed)) {
    Fail(ErrorCode::kInvalidArgument, "A name has only letters, digits and any of \"_-.@\".");
  }
  for (const Role role :
       {Role::kLimited, Role::kRead, Role::kReplica, Role::kWrite, Role::kAdmin}) {
    if (RoleName(role) == role_name) {
      return {std::string(name), role};
    }
  }
  Fail(ErrorCode::kInvalidArgument, "The role must be limited, read, replica, write or admin.");
}

/// Grants know a name in any letter case, and its requests and transactions are open to each other.
void CheckNameIsClear(const Caller& caller, const std::vector<Caller>& others) {
  if (caller.role == Role::kLimited && SameName(caller.name, kEveryone)) {
    Fail(ErrorCode::kInvalidArgument, "In a grant, PUBLIC means every token. Choose another name.");
  }
  for (const Caller& other : others) {
    if ((caller.role == Role::kLimited || other.role == Role::kLimited) &&
        SameName(caller.name, other.name) &&
        (caller.name != other.name || caller.role != other.role)) {
      Fail(ErrorCode::kInvalidArgument,
           "A limited token can share its name only with limited tokens that spell it alike. "
           "Choose another name, or remove the other line.");
    }
  }
}

}  // namespace

TokenFile::TokenFile(std::filesystem::path path) : path_(std::move(path)) { Reload(); }

TokenFile::Entry TokenFile::ParseLine(std::string_view line) {
  const std::vector<std::string> words =
      absl::StrSplit(std::string(line), absl::ByAnyChar(" \t"), absl::SkipEmpty());
  if (words.size() != 3 || words[2].size() != kHashLength || !words[2].starts_with(kHashPrefix) ||
      !std::ranges::all_of(words[2].substr(kHashPrefix.size()), absl::ascii_isxdigit)) {
    Fail(ErrorCode::kInvalidArgument,
         "Expected \"NAME ROLE sha256:HEX\", as `orreryd add-token` writes.");
  }
  return {ParseCaller(words[0], words[1]), absl::AsciiStrToLower(words[2])};
}

std::vector<TokenFile::Entry> TokenFile::Parse(const std::filesystem::path& path,
                                               std::string text) {
  if (text.starts_with(kByteOrderMark)) {
    text.erase(0, kByteOrderMark.size());
  }
  std::vector<Entry> entries;
  std::map<std::string, std::vector<Caller>> by_name;
  std::size_t line_number = 0;
  for (std::string& line : std::vector<std::string>(absl::StrSplit(text, '\n'))) {
    ++line_number;
    line = line.substr(0, line.find('#'));
    absl::StripAsciiWhitespace(&line);
    try {
      if (!line.empty()) {
        const Caller& caller = entries.emplace_back(ParseLine(line)).caller;
        std::vector<Caller>& namesakes = by_name[LowerCase(caller.name)];
        CheckNameIsClear(caller, namesakes);
        namesakes.push_back(caller);
      }
    } catch (const Error& error) {
      Fail(error.code(), "{}, line {}: {}", path.string(), line_number, error.what());
    }
  }
  return entries;
}

std::size_t TokenFile::Reload() {
  std::vector<Entry> entries = Parse(path_, ReadTextFile(path_));
  const MutexLock lock(mutex_);
  entries_ = std::move(entries);
  return entries_.size();
}

std::optional<Caller> TokenFile::Find(std::string_view token) const {
  const std::string hash = Hash(token);
  std::optional<Caller> caller;
  const MutexLock lock(mutex_);
  for (const Entry& entry : entries_) {
    if (CRYPTO_memcmp(entry.hash.data(), hash.data(), kHashLength) == 0) {
      caller = entry.caller;
    }
  }
  return caller;
}

bool TokenFile::HasLimited(std::string_view name) const {
  const MutexLock lock(mutex_);
  return std::ranges::any_of(entries_, [&](const Entry& entry) {
    return entry.caller.role == Role::kLimited && SameName(entry.caller.name, name);
  });
}

std::string TokenFile::Add(const std::filesystem::path& path, std::string_view name,
                           std::string_view role) {
  const Caller caller = ParseCaller(name, role);
  const std::string old_text = std::filesystem::exists(path) ? ReadTextFile(path) : "";
  std::vector<Caller> others;
  for (const Entry& entry : Parse(path, old_text)) {
    others.push_back(entry.caller);
  }
  CheckNameIsClear(caller, others);
  std::string token = RandomToken();
  std::ofstream file(path, std::ios::app);
  file << (old_text.empty() || old_text.ends_with('\n') ? "" : "\n") << name << ' ' << role << ' '
       << Hash(token) << '\n';
  if (!file.flush()) {
    Fail(ErrorCode::kIo, "Cannot write {}: {}.", path.string(), std::strerror(errno));
  }
  return token;
}

}  // namespace orrery
