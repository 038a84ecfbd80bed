#include "client/sources/database/row_source.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "client/sources/database/copy_text.h"
#include "client/sources/values/piece_builder.h"
#include "proto/types/error.h"

namespace orrery::sources {
namespace {

/// Removes the text up to the next `end`, or all of it, from `rest`.
std::string_view TakeUntil(char end, std::string_view& rest) {
  const std::string_view taken = rest.substr(0, rest.find(end));
  rest.remove_prefix(std::min(taken.size() + 1, rest.size()));
  return taken;
}

class RowSource final : public Source {
 public:
  RowSource(std::string name, std::vector<ResultColumn> columns, RowStreamOpener open,
            const SourceOptions& options)
      : name_(std::move(name)),
        result_columns_(std::move(columns)),
        open_(std::move(open)),
        values_(options.values),
        piece_bytes_(options.piece_bytes) {
    if (result_columns_.empty()) {
      Fail(ErrorCode::kInvalidArgument, "{}: The query returns no columns.", name_);
    }
    for (const ResultColumn& column : result_columns_) {
      columns_.push_back({.name = column.name, .type = column.type});
    }
    if (values_.decimal_mark == DecimalMark::kUnknown) {
      values_.decimal_mark = DecimalMark::kPoint;
    }
  }

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] const std::vector<SourceColumn>& columns() const override { return columns_; }

  PieceReader Read(const std::vector<ColumnRequest>& requests) override {
    return Pieces(requests, open_(std::nullopt));
  }
  PieceReader ReadSample(const std::vector<ColumnRequest>& requests,
                         std::size_t row_count) override {
    return Pieces(requests, open_(row_count));
  }

 private:
  [[nodiscard]] PieceReader Pieces(const std::vector<ColumnRequest>& requests,
                                   RowStream stream) const {
    const auto conventions = std::make_shared<Conventions>(requests, values_);
    return [this, conventions, stream = std::move(stream)]() mutable -> PieceTask {
      std::string rows;
      while (stream && rows.size() < piece_bytes_) {
        if (!stream(rows)) {
          stream = nullptr;
        }
      }
      if (rows.empty()) {
        return {};
      }
      return [this, conventions, rows = std::move(rows)] { return Decode(rows, *conventions); };
    };
  }

  Piece Decode(std::string_view rows, Conventions& conventions) const {
    std::vector<std::string_view> lines;
    while (!rows.empty()) {
      lines.push_back(TakeUntil('\n', rows));
    }
    const std::vector<ColumnRequest>& requests = conventions.requests();
    PieceBuilder builder(conventions, lines.size());
    std::vector<std::string_view> fields(columns_.size());
    std::string scratch;
    for (std::size_t row = 0; row < lines.size(); ++row) {
      std::string_view rest = lines[row];
      std::ranges::generate(fields, [&] { return TakeUntil('\t', rest); });
      for (std::size_t i = 0; i < requests.size(); ++i) {
        std::string_view field = fields[requests[i].position];
        if (field == kNullField) {
          builder.SetNull(i, row);
          continue;
        }
        if (result_columns_[requests[i].position].padded) {
          field = field.substr(0, field.find_last_not_of(' ') + 1);
        }
        builder.SetFromText(i, row, Unescaped(field, scratch));
      }
      if (lines[row].size() > kMaxRowBytes) {
        builder.RefuseRow(
            row, fmt::format("The row is longer than the limit of {} MiB.", kMaxRowBytes >> 20));
      }
    }
    return builder.Finish([&](std::size_t row, BadRow& bad) { bad.text = lines[row]; });
  }

  std::string name_;
  std::vector<ResultColumn> result_columns_;
  std::vector<SourceColumn> columns_;
  RowStreamOpener open_;
  ValueOptions values_;
  std::size_t piece_bytes_;
};

}  // namespace

std::unique_ptr<Source> MakeRowSource(std::string name, std::vector<ResultColumn> columns,
                                      RowStreamOpener open, const SourceOptions& options) {
  return std::make_unique<RowSource>(std::move(name), std::move(columns), std::move(open), options);
}

std::unique_ptr<Source> MakeQuerySource(std::string name,
                                        const std::shared_ptr<SourceDatabase>& database,
                                        const SourceOptions& options) {
  const std::string query = options.query.substr(0, options.query.find_last_not_of("; \t\r\n") + 1);
  if (query.empty()) {
    Fail(ErrorCode::kInvalidArgument, "Say what to read from {} with --query 'SELECT ...'.", name);
  }
  return MakeRowSource(
      std::move(name), database->Describe(query),
      [database, query](std::optional<std::size_t> row_limit) {
        return database->Run(query, row_limit);
      },
      options);
}

}  // namespace orrery::sources
