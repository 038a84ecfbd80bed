#include "proto/types/jsonb_builder.h"

#include <algorithm>
#include <functional>
#include <span>
#include <utility>

#include "proto/types/error.h"
#include "proto/types/json_number.h"
#include "proto/types/json_scanner.h"
#include "proto/types/ordered_bytes.h"

namespace orrery {
namespace {

/// Keeps a short value from showing as a huge one.
constexpr std::size_t kMaxImpliedDigits = 1 << 20;

bool BuildFrom(JsonScanner& scanner, JsonbBuilder& builder) {
  using enum JsonScanner::Token;
  while (true) {
    switch (const JsonScanner::Token token = scanner.Next()) {
      case kNull:
        builder.Null();
        break;
      case kFalse:
      case kTrue:
        builder.Boolean(token == kTrue);
        break;
      case kNumber:
        if (!builder.Number(scanner.written())) {
          scanner.Fault("a number has too many digits");
        }
        break;
      case kString:
        builder.String(scanner.Characters());
        break;
      case kKey:
        builder.Key(scanner.Characters());
        break;
      case kBeginArray:
        builder.BeginArray();
        break;
      case kBeginObject:
        builder.BeginObject();
        break;
      case kEndArray:
      case kEndObject:
        builder.End();
        break;
      case kEnd:
      case kFault:
        return token == kEnd;
    }
  }
}

}  // namespace

void JsonbBuilder::StartValue() {
  if (!open_.empty()) {
    ++open_.back().count;
  }
}

void JsonbBuilder::AppendTerminated(std::string_view characters) {
  if (characters.find('\0') != characters.npos) {
    Fail(ErrorCode::kBadValue, "jsonb cannot hold the character NUL.");
  }
  bytes_ += characters;
  bytes_ += '\0';
}

void JsonbBuilder::Null() {
  StartValue();
  bytes_ += static_cast<char>(JsonbTag::kNull);
}

void JsonbBuilder::Boolean(bool value) {
  StartValue();
  bytes_ += static_cast<char>(value ? JsonbTag::kTrue : JsonbTag::kFalse);
}

void JsonbBuilder::String(std::string_view characters) {
  StartValue();
  bytes_ += static_cast<char>(JsonbTag::kString);
  AppendTerminated(characters);
}

bool JsonbBuilder::Number(std::string_view text) {
  const std::size_t start = bytes_.size();
  const std::optional<std::size_t> digits = AppendJsonbNumber(text, bytes_);
  implied_digits_ += digits ? *digits - std::min(*digits, text.size()) : 0;
  if (!digits || implied_digits_ > kMaxImpliedDigits + 16 * start) {
    bytes_.resize(start);
    return false;
  }
  StartValue();
  return true;
}

void JsonbBuilder::Copy(Jsonb value) {
  if (value.kind() == JsonKind::kArray && value.size() == 0) {
    BeginArray();
    return End();
  }
  if (value.kind() >= JsonKind::kArray) {
    CheckJsonDepth(open_.size() + value.Depth());
  }
  StartValue();
  bytes_ += value.AsValue();
}

void JsonbBuilder::Begin(JsonbTag tag) {
  CheckJsonDepth(open_.size() + 1);
  StartValue();
  bytes_ += static_cast<char>(tag);
  // Room for a count of one digit, as most are.
  bytes_.append(2, '\0');
  open_.push_back({tag, bytes_.size(), members_.size()});
}

void JsonbBuilder::Key(std::string_view key) {
  members_.push_back({bytes_.size(), key.size()});
  AppendTerminated(key);
}

std::size_t JsonbBuilder::SortMembers(const Container& object) {
  const auto members = std::span(members_).subspan(object.first_member);
  const auto key = [&](const Member& member) {
    return std::string_view(bytes_).substr(member.start, member.key_size);
  };
  if (std::ranges::adjacent_find(members, std::not_fn(KeyPrecedes), key) == members.end()) {
    return members.size();
  }
  for (std::size_t i = 0; i < members.size(); ++i) {
    members[i].end = i + 1 < members.size() ? members[i + 1].start : bytes_.size();
  }
  std::ranges::sort(members, [&](const Member& left, const Member& right) {
    return key(left) == key(right) ? left.start < right.start : KeyPrecedes(key(left), key(right));
  });
  scratch_.clear();
  std::size_t count = 0;
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (i + 1 == members.size() || key(members[i]) != key(members[i + 1])) {
      scratch_.append(bytes_, members[i].start, members[i].end - members[i].start);
      ++count;
    }
  }
  bytes_.replace(object.start, bytes_.npos, scratch_);
  return count;
}

void JsonbBuilder::End() {
  const Container container = open_.back();
  open_.pop_back();
  const std::size_t count =
      container.tag == JsonbTag::kObject ? SortMembers(container) : container.count;
  members_.resize(container.first_member);
  scratch_.clear();
  AppendOrderedInteger(count, scratch_);
  bytes_.replace(container.start - 2, 2, scratch_);
}

std::string_view JsonbBuilder::Finish() {
  const Jsonb value(bytes_);
  return value.tag() == JsonbTag::kArray && value.size() == 0 ? value.AsValue() : bytes_;
}

void JsonbBuilder::Clear() {
  constexpr std::size_t kKeptBytes = 1 << 16;
  if (bytes_.capacity() > kKeptBytes) {
    const JsonbBuilder freed = std::exchange(*this, {});
  }
  bytes_.clear();
  open_.clear();
  members_.clear();
  implied_digits_ = 0;
}

std::optional<std::string_view> ParseJsonb(std::string_view text) {
  thread_local JsonbBuilder builder;
  builder.Clear();
  JsonScanner scanner(text);
  return BuildFrom(scanner, builder) ? std::optional(builder.Finish()) : std::nullopt;
}

std::string WhyNotJsonb(std::string_view text) {
  JsonbBuilder builder;
  JsonScanner scanner(text);
  BuildFrom(scanner, builder);
  return scanner.fault();
}

}  // namespace orrery
