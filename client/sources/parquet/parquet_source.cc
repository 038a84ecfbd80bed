#include "client/sources/parquet/parquet_source.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "client/sources/added_columns.h"
#include "client/sources/column_names.h"
#include "client/sources/parquet/assembly.h"
#include "client/sources/parquet/decompress.h"
#include "client/sources/parquet/page.h"
#include "client/sources/parquet/writer_metadata.h"
#include "client/sources/values/typed_values.h"
#include "proto/types/text_cursor.h"

namespace orrery::sources {
namespace parquet {
namespace {

constexpr std::string_view kEncryptedMagic = "PARE";
constexpr std::size_t kMaxFooterBytes = std::size_t{256} << 20;
/// Decoded values are this much larger than the text that `SourceOptions::piece_bytes` counts.
constexpr std::size_t kPieceGrowth = 8;

Footer FooterOf(const InputFile& file) {
  std::array<char, 8> tail{};
  if (file.size() >= tail.size() + kMagic.size()) {
    file.ReadAt(file.size() - tail.size(), tail);
  }
  ByteReader trailer({tail.data(), tail.size()});
  const std::size_t size = trailer.Read<std::uint32_t>();
  if (trailer.rest() == kEncryptedMagic) {
    Fail(ErrorCode::kUnsupported, "it is encrypted");
  }
  Expect(trailer.rest() == kMagic,
         "it does not end as a Parquet file does, so it may be cut short");
  Expect(size <= file.size() - tail.size(), "the footer has the wrong size");
  if (size > kMaxFooterBytes) {
    Fail(ErrorCode::kUnsupported, "its footer is larger than the limit of {} MiB",
         kMaxFooterBytes >> 20);
  }
  std::string text(size, '\0');
  file.ReadAt(file.size() - tail.size() - size, text);
  ByteReader bytes(text);
  return ReadFooter(bytes);
}

class ParquetSource final : public Source {
 public:
  ParquetSource(std::shared_ptr<InputFile> file, const SourceOptions& options)
      : file_(std::move(file)), options_(options) {
    Naming("", [&] {
      footer_ = FooterOf(*file_);
      FindColumns();
    });
  }

  [[nodiscard]] std::string name() const override { return file_->name(); }
  [[nodiscard]] const std::vector<SourceColumn>& columns() const override { return columns_; }
  [[nodiscard]] std::uint64_t extent() const override {
    std::uint64_t rows = 0;
    for (const RowGroup& group : footer_.row_groups) {
      rows += group.row_count;
    }
    return rows;
  }

  PieceReader Read(const std::vector<ColumnRequest>& requests) override {
    const auto look_ahead = [this](const std::vector<ColumnRequest>& as_text) {
      return Pieces(std::make_shared<Conventions>(as_text, options_.values));
    };
    return Pieces(std::make_shared<Conventions>(requests, options_.values, look_ahead));
  }

  [[nodiscard]] std::vector<std::string> Notes() const override { return notes_; }
  [[nodiscard]] const std::vector<AddedColumn>& added_columns() const { return added_; }

 private:
  /// A field, and where its leaves start among a row group's chunks.
  struct Place {
    RootField field;
    std::size_t chunk = 0;
  };
  /// For each leaf of one field.
  using Slices = std::vector<std::vector<PageSlice>>;

  /// How far a reading has come.
  struct Progress {
    std::size_t next_group = 0;
    std::uint64_t rows_left = 0;  ///< In the group before that.
    std::size_t piece_rows = 0;
    std::size_t piece_count = 0;
    std::uint64_t rows_before = 0;
    std::vector<std::vector<PageWalker>> walkers;  ///< For each request, and each of its leaves.
  };

  /// Makes a sentence of the clause that a decoder throws.
  template <typename Step>
  void Naming(std::string_view column, Step step) const {
    try {
      step();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kDataLoss && error.code() != ErrorCode::kUnsupported) {
        throw;
      }
      Fail(error.code(), "{} {}{}: {}.", name(),
           error.code() == ErrorCode::kDataLoss ? "is damaged" : "cannot be read",
           column.empty() ? "" : fmt::format(" in column \"{}\"", column), error.what());
    }
  }

  static std::span<const ChunkLocation> ChunksOf(const Place& place, const RowGroup& group) {
    return std::span(group.chunks).subspan(place.chunk, place.field.leaves.size());
  }

  void FindColumns() {
    const std::vector<SchemaNode>& schema = footer_.schema;
    Expect(!schema.empty(), "it has no schema");
    if (schema.front().child_count > kMaxColumns) {
      Fail(ErrorCode::kUnsupported, "it has {} columns, but the limit is {}",
           schema.front().child_count, kMaxColumns);
    }
    std::vector<std::span<SchemaNode>> trees;
    std::size_t next = 1;
    std::size_t leaf_count = 0;
    while (places_.size() < schema.front().child_count) {
      places_.push_back({.chunk = leaf_count});
      const std::size_t first = next;
      for (std::uint64_t open = 1; open > 0; ++next) {
        Expect(next < schema.size() && schema[next].child_count < schema.size(),
               "its schema is incomplete");
        open += schema[next].child_count - 1;
        leaf_count += schema[next].is_leaf() ? 1 : 0;
      }
      trees.push_back(std::span(footer_.schema).subspan(first, next - first));
    }
    const FrameIndex index = ApplyWriterMetadata(footer_, trees, options_.values.zone);
    for (std::size_t i = 0; i < trees.size(); ++i) {
      places_[i].field = DescribeField(trees[i]);
      columns_.push_back(places_[i].field.column);
    }
    for (const RowGroup& group : footer_.row_groups) {
      Expect(group.chunks.size() == leaf_count, "a row group does not match the schema");
      for (std::size_t i = 0; i < columns_.size(); ++i) {
        for (const ChunkLocation& chunk : ChunksOf(places_[i], group)) {
          if (columns_[i].refusal.empty()) {
            columns_[i].refusal = IsSupported(chunk.codec)
                                      ? chunk.refusal
                                      : "is compressed with LZO or an unknown codec";
          }
        }
      }
    }
    for (const std::string& field : index.unnamed_fields) {
      NameIndexLevel(field);
    }
    if (index.named_range) {
      AddRange(*index.named_range);
    }
  }

  /// Names it as `reset_index` does. Integers are the numbers that rows had before a filter or a
  /// sort, so they are loaded only on request.
  void NameIndexLevel(const std::string& field) {
    const auto column = std::ranges::find(columns_, field, &SourceColumn::name);
    const ColumnNames expected(options_.expected_columns);
    if (column == columns_.end() || expected.Find(field)) {
      return;
    }
    const auto is_taken = [&](const std::string& name) {
      return std::ranges::any_of(columns_, [&](const SourceColumn& other) {
        return EqualsIgnoringCase(other.name, name);
      });
    };
    std::string name = "index";
    for (int level = is_taken("level_0") ? 1 : 0; is_taken(name); ++level) {
      name = fmt::format("level_{}", level);
    }
    const bool numbers_rows = column->type && column->type->is_integer();
    if (expected.Find(name) || (!numbers_rows && TakesExtraColumn(options_, name))) {
      column->name = name;
      return;
    }
    notes_.push_back(fmt::format(
        "Left out the pandas index, which has no name. A column called \"{}\" would take it.",
        name));
    places_.erase(places_.begin() + (column - columns_.begin()));
    columns_.erase(column);
  }

  void AddRange(const FrameIndex::Range& range) {
    const Int128 span = Int128{range.stop} - range.start;
    const Int128 length =
        std::max<Int128>((span + range.step + (range.step > 0 ? -1 : 1)) / range.step, 0);
    if (length == extent()) {
      added_.push_back({range.name, AddedColumn::Counter{range.start, range.step}});
    } else {
      // Each part of a frame that was split has the whole frame's range.
      notes_.push_back(fmt::format(
          "Left out the pandas index {}, whose range does not fit the file's rows.", range.name));
    }
  }

  void StartGroup(const std::vector<ColumnRequest>& requests, Progress& progress) const {
    const RowGroup& group = footer_.row_groups[progress.next_group++];
    std::uint64_t row_bytes = 1;
    progress.walkers.clear();
    for (const ColumnRequest& request : requests) {
      const Place& place = places_[request.position];
      std::vector<PageWalker>& walkers = progress.walkers.emplace_back();
      for (const ChunkLocation& chunk : ChunksOf(place, group)) {
        const Leaf& leaf = place.field.leaves[walkers.size()];
        walkers.emplace_back(Chunk{*file_, leaf, chunk, !place.field.is_flat()});
        row_bytes +=
            sizeof(std::int64_t) + (place.field.is_flat() ? 0 : leaf.name_bytes) +
            std::min<std::uint64_t>(chunk.plain_bytes / (group.row_count + 1), kMaxRowBytes);
      }
    }
    progress.rows_left = group.row_count;
    progress.piece_rows = options_.piece_bytes * kPieceGrowth / row_bytes + 1;
  }

  template <typename Visit>
  void ForEachWalker(const std::vector<ColumnRequest>& requests, Progress& progress,
                     Visit visit) const {
    for (std::size_t i = 0; i < requests.size(); ++i) {
      Naming(columns_[requests[i].position].name, [&] {
        for (PageWalker& walker : progress.walkers[i]) {
          visit(i, walker);
        }
      });
    }
  }

  PieceReader Pieces(const std::shared_ptr<Conventions>& conventions) const {
    for (const ColumnRequest& request : conventions->requests()) {
      if (const SourceColumn& column = columns_[request.position]; !column.refusal.empty()) {
        Fail(ErrorCode::kUnsupported, "Column \"{}\" of {} {}.", column.name, name(),
             column.refusal);
      }
    }
    return [this, conventions, progress = Progress()]() mutable -> PieceTask {
      const std::vector<ColumnRequest>& requests = conventions->requests();
      while (progress.rows_left == 0) {
        if (progress.next_group == footer_.row_groups.size()) {
          return {};
        }
        StartGroup(requests, progress);
      }
      std::size_t rows = std::min<std::uint64_t>(progress.rows_left, progress.piece_rows);
      ForEachWalker(requests, progress, [&](std::size_t i, PageWalker& walker) {
        rows = walker.RowsWithin(rows,
                                 options_.piece_bytes * kPieceGrowth / progress.walkers[i].size());
      });
      progress.rows_left -= rows;
      std::vector<Slices> slices(requests.size());
      ForEachWalker(requests, progress, [&](std::size_t i, PageWalker& walker) {
        slices[i].push_back(walker.Take(rows));
      });
      return [this, conventions, rows, slices = std::move(slices), number = progress.piece_count++,
              rows_before = std::exchange(progress.rows_before, progress.rows_before + rows)] {
        Piece piece = DecodePiece(*conventions, slices, rows, number);
        piece.rows_before = rows_before;
        return piece;
      };
    };
  }

  Piece DecodePiece(Conventions& conventions, const std::vector<Slices>& slices, std::size_t rows,
                    std::size_t number) const {
    const std::vector<ColumnRequest>& requests = conventions.requests();
    std::vector<std::vector<LeafValues>> leaves(requests.size());
    // Neighbouring pieces share pages. They go through the columns in opposite directions, so that
    // neither waits for the other.
    for (std::size_t step = 0; step < requests.size(); ++step) {
      const std::size_t i = number % 2 == 0 ? step : requests.size() - 1 - step;
      Naming(columns_[requests[i].position].name,
             [&] { std::ranges::transform(slices[i], std::back_inserter(leaves[i]), Gather); });
    }
    PieceBuilder builder(conventions, rows);
    std::vector<Column> values(requests.size());
    for (std::size_t i = 0; i < requests.size(); ++i) {
      const std::size_t position = requests[i].position;
      Naming(columns_[position].name, [&] {
        values[i] = Assemble(places_[position].field, leaves[i], requests[i].type, options_.values,
                             [&](std::size_t row, std::string reason) {
                               builder.Refuse(i, row, std::move(reason));
                             });
      });
      leaves[i].clear();
      SetFromTypedValues(values[i], conventions, i, builder);
    }
    Piece piece =
        builder.Finish([&](std::size_t row, BadRow& bad) { bad.text = RowText(values, row); });
    piece.progress = rows;
    return piece;
  }

  std::shared_ptr<InputFile> file_;
  SourceOptions options_;
  Footer footer_;
  std::vector<SourceColumn> columns_;
  std::vector<Place> places_;
  std::vector<AddedColumn> added_;
  std::vector<std::string> notes_;
};

}  // namespace
}  // namespace parquet

bool IsParquet(std::string_view magic) {
  // A CSV file may start with the same letters, but no control character follows them there.
  const auto is_binary = [](unsigned char byte) {
    return byte < ' ' && !IsSpace(static_cast<char>(byte));
  };
  return (magic.starts_with(parquet::kMagic) || magic.starts_with(parquet::kEncryptedMagic)) &&
         std::ranges::any_of(magic, is_binary);
}

std::unique_ptr<Source> OpenParquet(std::shared_ptr<InputFile> file, const SourceOptions& options) {
  file->MakeSeekable();
  auto source = std::make_unique<parquet::ParquetSource>(std::move(file), options);
  std::vector<AddedColumn> added = source->added_columns();
  return WithAddedColumns(std::move(source), std::move(added), options);
}

}  // namespace orrery::sources
