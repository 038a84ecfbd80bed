// Field numbers are those of parquet.thrift, whose names the comments give.

#include <functional>
#include <vector>

#include "client/sources/parquet/metadata.h"
#include "client/sources/parquet/writing/thrift_struct.h"

namespace orrery::sources::parquet {
namespace {

/// A leaf, with the names from the root down to it.
struct LeafPath {
  Storage storage;
  std::vector<std::string_view> names;
};

/// LogicalType. Times are in microseconds.
ThriftStruct LogicalType(const Annotation& type) {
  ThriftStruct parameters;
  if (type.meaning == Meaning::kDecimal) {
    parameters.Int32(1, type.scale).Int32(2, type.precision);
  } else if (type.meaning == Meaning::kInteger) {
    parameters.Byte(1, type.bits).Boolean(2, type.is_signed);
  } else if (type.meaning == Meaning::kTime || type.meaning == Meaning::kTimestamp) {
    parameters.Boolean(1, type.is_utc).Struct(2, ThriftStruct().Struct(2, {}));
  }
  return ThriftStruct().Struct(static_cast<int>(type.meaning), parameters);
}

ThriftStruct SchemaElement(const SchemaNode& node) {
  ThriftStruct element;
  if (node.storage) {
    element.Int32(1, *node.storage);
  }
  if (node.storage == Storage::kFixedBytes) {
    element.Int32(2, node.fixed_bytes);
  }
  element.Int32(3, node.repetition).Bytes(4, node.name);
  if (!node.storage) {
    element.Int32(5, node.child_count);
  }
  if (const std::optional<std::int64_t> converted = ConvertedTypeOf(node.annotation)) {
    element.Int32(6, *converted);
  }
  if (node.annotation.meaning == Meaning::kDecimal) {
    element.Int32(7, node.annotation.scale).Int32(8, node.annotation.precision);
  }
  if (node.annotation.meaning != Meaning::kPlain) {
    element.Struct(10, LogicalType(node.annotation));
  }
  return element;
}

ThriftStruct ColumnChunk(const ChunkLocation& chunk, const LeafPath& leaf) {
  std::vector encodings{Encoding::kPlain, Encoding::kRunLength};
  if (chunk.dictionary_bytes > 0) {
    encodings.push_back(Encoding::kDictionary);
  }
  ThriftStruct details;
  details.Int32(1, leaf.storage)
      .List(2, ThriftKind::kInt32, encodings,
            [](Encoding encoding) { return static_cast<std::int64_t>(encoding); })
      .List(3, ThriftKind::kBytes, leaf.names, std::identity())
      .Int32(4, chunk.codec)
      .Int64(5, chunk.value_count)
      .Int64(6, chunk.plain_bytes)
      .Int64(7, chunk.stored_bytes)
      .Int64(9, chunk.offset + chunk.dictionary_bytes);
  if (chunk.dictionary_bytes > 0) {
    details.Int64(11, chunk.offset);
  }
  ThriftStruct statistics;
  statistics.Int64(3, chunk.statistics.null_count);
  if (chunk.statistics.least && chunk.statistics.greatest) {
    statistics.Bytes(5, *chunk.statistics.greatest).Bytes(6, *chunk.statistics.least);
  }
  return ThriftStruct().Int64(2, 0).Struct(3, details.Struct(12, statistics));
}

ThriftStruct RowGroupStruct(const RowGroup& group, const std::vector<LeafPath>& leaves) {
  std::uint64_t plain_bytes = 0;
  ThriftStruct written;
  written.List(1, ThriftKind::kStruct, group.chunks, [&](const ChunkLocation& chunk) {
    plain_bytes += chunk.plain_bytes;
    return ColumnChunk(chunk, leaves[&chunk - group.chunks.data()]);
  });
  return written.Int64(2, plain_bytes).Int64(3, group.row_count);
}

}  // namespace

void AppendFooter(const Footer& footer, std::string& bytes) {
  std::vector<LeafPath> leaves;
  std::vector<std::string_view> names;
  for (std::size_t i = 1; i < footer.schema.size(); ++i) {
    names.emplace_back(footer.schema[i].name);
    if (footer.schema[i].is_leaf()) {
      leaves.push_back({*footer.schema[i].storage, std::exchange(names, {})});
    }
  }
  std::uint64_t row_count = 0;
  for (const RowGroup& group : footer.row_groups) {
    row_count += group.row_count;
  }
  ThriftStruct()
      .Int32(1, 1)
      .List(2, ThriftKind::kStruct, footer.schema, SchemaElement)
      .Int64(3, row_count)
      .List(4, ThriftKind::kStruct, footer.row_groups,
            [&](const RowGroup& group) { return RowGroupStruct(group, leaves); })
      .List(5, ThriftKind::kStruct, footer.properties,
            [](const auto& property) {
              return ThriftStruct().Bytes(1, property.first).Bytes(2, property.second);
            })
      .Bytes(6, footer.writer)
      // ColumnOrder: without it, readers do not trust the statistics.
      .List(7, ThriftKind::kStruct, leaves,
            [](const LeafPath&) { return ThriftStruct().Struct(1, {}); })
      .AppendTo(bytes);
}

void AppendPageHeader(const PageHeader& page, std::string& bytes) {
  ThriftStruct header;
  header.Int32(1, page.kind).Int32(2, page.plain_bytes).Int32(3, page.stored_bytes);
  if (page.checksum) {
    header.Int32(4, static_cast<std::int32_t>(*page.checksum));
  }
  ThriftStruct details;
  details.Int32(1, page.value_count).Int32(2, page.encoding);
  if (page.kind == PageKind::kData) {
    details.Int32(3, page.level_encoding).Int32(4, page.level_encoding);
  }
  header.Struct(page.kind == PageKind::kData ? 5 : 7, details).AppendTo(bytes);
}

}  // namespace orrery::sources::parquet
