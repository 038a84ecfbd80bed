#include "client/sources/database/replication/pgoutput.h"

#include <absl/time/clock.h>

#include <cstddef>

#include "proto/types/error.h"

namespace orrery::sources::pgoutput {
namespace {

/// 2000-01-01, from which PostgreSQL counts microseconds.
constexpr absl::Time kEpoch = absl::FromUnixSeconds(946'684'800);

[[noreturn]] void RefuseMessage() {
  Fail(ErrorCode::kDataLoss, "PostgreSQL sent a replication message that cannot be read.");
}

class MessageReader {
 public:
  explicit MessageReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view Bytes(std::size_t count) {
    if (count > rest_.size()) {
      RefuseMessage();
    }
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <typename Integer>
  Integer Read() {
    std::uint64_t value = 0;
    for (const char byte : Bytes(sizeof(Integer))) {
      value = value << 8 | static_cast<unsigned char>(byte);
    }
    return static_cast<Integer>(value);
  }

  std::string_view Name() {
    const std::string_view name = Bytes(rest_.find('\0'));
    Bytes(1);
    return name;
  }

 private:
  std::string_view rest_;
};

Tuple ReadTuple(MessageReader& reader) {
  Tuple tuple(reader.Read<std::uint16_t>());
  for (Datum& datum : tuple) {
    const char kind = reader.Read<char>();
    if (kind == 't') {
      datum = {Datum::Kind::kText, reader.Bytes(reader.Read<std::uint32_t>())};
    } else if (kind == 'u') {
      datum.kind = Datum::Kind::kUnchanged;
    } else if (kind != 'n') {
      RefuseMessage();
    }
  }
  return tuple;
}

Change ReadChange(Change::Kind kind, MessageReader& reader) {
  Change change{.kind = kind, .relation = reader.Read<RelationId>()};
  char role = reader.Read<char>();
  if (kind != Change::Kind::kInsert && (role == 'K' || role == 'O')) {
    change.before = ReadTuple(reader);
    if (kind == Change::Kind::kDelete) {
      return change;
    }
    role = reader.Read<char>();
  }
  if (role != 'N' || kind == Change::Kind::kDelete) {
    RefuseMessage();
  }
  change.after = ReadTuple(reader);
  return change;
}

Relation ReadRelation(MessageReader& reader) {
  Relation relation{.id = reader.Read<RelationId>()};
  reader.Name();    // Its schema,
  reader.Name();    // its name,
  reader.Bytes(1);  // and the kind of its identity.
  relation.attributes.resize(reader.Read<std::uint16_t>());
  for (Relation::Attribute& attribute : relation.attributes) {
    attribute.in_identity = (reader.Read<std::uint8_t>() & 1) != 0;
    attribute.name = reader.Name();
    attribute.type = reader.Read<std::uint32_t>();
    attribute.modifier = reader.Read<std::int32_t>();
  }
  return relation;
}

Truncate ReadTruncate(MessageReader& reader) {
  Truncate truncate;
  const auto count = reader.Read<std::uint32_t>();
  reader.Bytes(1);  // The statement's options.
  while (truncate.relations.size() < count) {
    truncate.relations.push_back(reader.Read<RelationId>());
  }
  return truncate;
}

}  // namespace

Message Decode(std::string_view bytes) {
  MessageReader reader(bytes);
  const char envelope = reader.Read<char>();
  if (envelope == 'k') {
    return Keepalive{reader.Read<Lsn>()};
  }
  if (envelope != 'w') {
    RefuseMessage();
  }
  reader.Bytes(2 * sizeof(Lsn) + sizeof(std::int64_t));  // Where in the log, and when it was sent.
  switch (reader.Read<char>()) {
    case 'B':
      return Begin{reader.Read<Lsn>(), kEpoch + absl::Microseconds(reader.Read<std::int64_t>()),
                   reader.Read<Xid>()};
    case 'C':
      reader.Bytes(1 + sizeof(Lsn));  // Flags, and the commit's start.
      return Commit{reader.Read<Lsn>()};
    case 'R':
      return ReadRelation(reader);
    case 'I':
      return ReadChange(Change::Kind::kInsert, reader);
    case 'U':
      return ReadChange(Change::Kind::kUpdate, reader);
    case 'D':
      return ReadChange(Change::Kind::kDelete, reader);
    case 'T':
      return ReadTruncate(reader);
    case 'Y':
    case 'O':
      return Remark{};
    default:
      RefuseMessage();
  }
}

std::string EncodeConfirmation(Lsn end) {
  std::string bytes = "r";
  const auto now = static_cast<std::uint64_t>(absl::ToInt64Microseconds(absl::Now() - kEpoch));
  // Written, flushed and applied.
  for (const std::uint64_t field : {end, end, end, now}) {
    for (int shift = 56; shift >= 0; shift -= 8) {
      bytes += static_cast<char>(field >> shift);
    }
  }
  return bytes + '\0';  // No reply is wanted.
}

}  // namespace orrery::sources::pgoutput
