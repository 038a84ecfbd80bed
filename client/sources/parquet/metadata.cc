// Field numbers are those of parquet.thrift, whose names the comments give.

#include "client/sources/parquet/metadata.h"

#include <algorithm>
#include <array>
#include <utility>

#include "client/sources/parquet/thrift_value.h"

namespace orrery::sources::parquet {
namespace {

template <typename Enum>
Enum AsEnum(ThriftValue& value) {
  return static_cast<Enum>(value.AsInteger());
}

constexpr std::int64_t kNanosPerMilli = 1'000'000;

using enum Meaning;
constexpr std::array kConvertedTypes = {
    kString,  kMap,       kMap,       kList,    kEnum,    kDecimal, kDate,    kTime,
    kTime,    kTimestamp, kTimestamp, kInteger, kInteger, kInteger, kInteger, kInteger,
    kInteger, kInteger,   kInteger,   kJson,    kBson,    kInterval};

/// ConvertedType, which older writers give instead of a LogicalType.
Annotation OfConvertedType(std::uint64_t number) {
  constexpr std::uint64_t kFirstInteger = 11;
  Expect(number < kConvertedTypes.size(), "a column has an unknown converted type");
  return {.meaning = kConvertedTypes[number],
          .bits = 8 << (number - kFirstInteger) % 4,
          .is_signed = number >= kFirstInteger + 4,
          .nanos_per_tick = number % 2 == 1 ? kNanosPerMilli : kNanosPerMicro,
          .is_utc = true};
}

void ReadTypeParameter(int id, ThriftValue& value, Annotation& type) {
  if (id != 1 && id != 2) {
    return;
  }
  if (type.meaning == Meaning::kDecimal) {
    (id == 1 ? type.scale : type.precision) = value.AsInteger();
  } else if (type.meaning == Meaning::kInteger && id == 1) {
    type.bits = value.AsInteger();
  } else if (type.meaning == Meaning::kInteger) {
    type.is_signed = value.AsBoolean();
  } else if (type.meaning != Meaning::kTime && type.meaning != Meaning::kTimestamp) {
    return;
  } else if (id == 1) {
    type.is_utc = value.AsBoolean();
  } else {
    value.ForEachField([&](int unit, ThriftValue&) {
      Expect(unit >= 1 && unit <= 3, "a column has an unknown unit of time");
      type.nanos_per_tick = unit == 1 ? kNanosPerMilli : (unit == 2 ? kNanosPerMicro : 1);
    });
  }
}

/// LogicalType.
Annotation ReadLogicalType(ThriftValue& value) {
  Annotation type;
  value.ForEachField([&](int meaning, ThriftValue& parameters) {
    type.meaning = static_cast<Meaning>(meaning);
    parameters.ForEachField(
        [&](int id, ThriftValue& field) { ReadTypeParameter(id, field, type); });
  });
  return type;
}

/// SchemaElement.
SchemaNode ReadSchemaNode(ThriftValue& value) {
  SchemaNode node;
  std::optional<Annotation> logical;
  std::int64_t scale = 0;
  std::int64_t precision = 0;
  value.ForEachField([&](int id, ThriftValue& field) {
    switch (id) {
      case 1:
        node.storage = AsEnum<Storage>(field);
        break;
      case 2:
        node.fixed_bytes = std::max<std::int64_t>(field.AsInteger(), 0);
        break;
      case 3:
        node.repetition = AsEnum<Repetition>(field);
        break;
      case 4:
        node.name = field.AsBytes();
        break;
      case 5:
        node.child_count = field.AsCount();
        break;
      case 6:
        node.annotation = OfConvertedType(field.AsCount());
        break;
      case 7:
        scale = field.AsInteger();
        break;
      case 8:
        precision = field.AsInteger();
        break;
      case 10:
        logical = ReadLogicalType(field);
        break;
      default:
        break;
    }
  });
  node.annotation.scale = scale;
  node.annotation.precision = precision;
  node.annotation = logical.value_or(node.annotation);
  // Spark, Hive and Impala write instants so.
  node.annotation.is_utc = node.annotation.is_utc || node.storage == Storage::kInt96;
  return node;
}

/// ColumnMetaData.
void ReadChunkDetails(ThriftValue& value, ChunkLocation& chunk) {
  value.ForEachField([&](int id, ThriftValue& field) {
    if (id == 4) {
      chunk.codec = AsEnum<Codec>(field);
    } else if (id == 5) {
      chunk.value_count = field.AsCount();
    } else if (id == 6 || id == 7) {
      (id == 6 ? chunk.plain_bytes : chunk.stored_bytes) = field.AsCount();
    } else if (id == 9 || id == 11) {
      // The first data page and the dictionary page. Some writers put 0 for one that is absent.
      const std::uint64_t offset = field.AsCount();
      chunk.offset =
          chunk.offset == 0 || (offset != 0 && offset < chunk.offset) ? offset : chunk.offset;
    }
  });
}

/// ColumnChunk.
ChunkLocation ReadChunk(ThriftValue& value) {
  ChunkLocation chunk;
  value.ForEachField([&](int id, ThriftValue& field) {
    if (id == 1 && !field.AsBytes().empty()) {
      chunk.refusal = "is stored in another file";
    } else if (id == 3) {
      ReadChunkDetails(field, chunk);
    } else if (id == 8) {
      chunk.refusal = "is encrypted";
    }
  });
  return chunk;
}

RowGroup ReadRowGroup(ThriftValue& value) {
  RowGroup group;
  value.ForEachField([&](int id, ThriftValue& field) {
    if (id == 1) {
      field.ForEachItem([&](ThriftValue& item) { group.chunks.push_back(ReadChunk(item)); });
    } else if (id == 3) {
      group.row_count = field.AsCount();
    }
  });
  return group;
}

/// KeyValue.
std::pair<std::string, std::string> ReadProperty(ThriftValue& value) {
  std::pair<std::string, std::string> property;
  value.ForEachField([&](int id, ThriftValue& field) {
    if (id == 1 || id == 2) {
      (id == 1 ? property.first : property.second) = field.AsBytes();
    }
  });
  return property;
}

/// DataPageHeader, DictionaryPageHeader or DataPageHeaderV2.
void ReadPageDetails(ThriftValue& value, PageKind kind, PageHeader& page) {
  const bool is_v2 = kind == PageKind::kDataV2;
  value.ForEachField([&](int id, ThriftValue& field) {
    if (id == 1) {
      page.value_count = field.AsCount();
    } else if (id == (is_v2 ? 4 : 2)) {
      page.encoding = AsEnum<Encoding>(field);
    } else if (id == 3 && kind == PageKind::kData) {
      page.level_encoding = AsEnum<Encoding>(field);
    } else if (is_v2 && (id == 5 || id == 6)) {
      (id == 5 ? page.definition_bytes : page.repetition_bytes) = field.AsCount();
    } else if (is_v2 && id == 7) {
      page.is_compressed = field.AsBoolean();
    }
  });
}

}  // namespace

std::optional<std::int64_t> ConvertedTypeOf(const Annotation& annotation) {
  const bool is_time = annotation.meaning == kTime || annotation.meaning == kTimestamp;
  for (std::size_t number = 0; number < kConvertedTypes.size(); ++number) {
    const Annotation old = OfConvertedType(number);
    if (old.meaning == annotation.meaning &&
        (!is_time || old.nanos_per_tick == annotation.nanos_per_tick) &&
        (old.meaning != kInteger ||
         (old.bits == annotation.bits && old.is_signed == annotation.is_signed))) {
      return number;
    }
  }
  return std::nullopt;
}

Footer ReadFooter(ByteReader& bytes) {
  Footer footer;
  ThriftValue(bytes).ForEachField([&](int id, ThriftValue& field) {
    if (id == 2) {
      field.ForEachItem([&](ThriftValue& item) { footer.schema.push_back(ReadSchemaNode(item)); });
    } else if (id == 4) {
      field.ForEachItem(
          [&](ThriftValue& item) { footer.row_groups.push_back(ReadRowGroup(item)); });
    } else if (id == 5) {
      field.ForEachItem([&](ThriftValue& item) { footer.properties.insert(ReadProperty(item)); });
    }
  });
  return footer;
}

PageHeader ReadPageHeader(ByteReader& bytes) {
  PageHeader page;
  ThriftValue(bytes).ForEachField([&](int id, ThriftValue& field) {
    switch (id) {
      case 1:
        page.kind = AsEnum<PageKind>(field);
        break;
      case 2:
        page.plain_bytes = field.AsCount();
        break;
      case 3:
        page.stored_bytes = field.AsCount();
        break;
      case 4:
        page.checksum = static_cast<std::uint32_t>(field.AsInteger());
        break;
      case 5:
        ReadPageDetails(field, PageKind::kData, page);
        break;
      case 7:
        ReadPageDetails(field, PageKind::kDictionary, page);
        break;
      case 8:
        ReadPageDetails(field, PageKind::kDataV2, page);
        break;
      default:
        break;
    }
  });
  return page;
}

}  // namespace orrery::sources::parquet
