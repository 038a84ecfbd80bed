#include "client/sources/database/row_source.h"

#include <utility>

#include "client/sources/database/row_decoder.h"
#include "proto/types/error.h"

namespace orrery::sources {
namespace {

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
      return [this, conventions, rows = std::move(rows)]() mutable {
        return DecodeRows(std::move(rows), result_columns_, *conventions);
      };
    };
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
