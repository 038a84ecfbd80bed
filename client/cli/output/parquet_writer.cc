#include "client/cli/output/result_writer.h"
#include "client/sources/parquet/writing/file_writer.h"

namespace orrery::cli {
namespace {

class ParquetWriter : public ResultWriter {
 public:
  explicit ParquetWriter(const Schema& schema)
      : file_(WithDistinctNames(schema, NameCase::kIgnored), "orrery version " ORRERY_VERSION) {}

  void Add(const Batch& rows, std::string& bytes) override { file_.Add(rows, bytes); }
  void Finish(std::string& bytes) override { file_.Finish(bytes); }

 private:
  sources::parquet::FileWriter file_;
};

}  // namespace

std::unique_ptr<ResultWriter> MakeParquetWriter(const ResultStyle& style) {
  return std::make_unique<ParquetWriter>(style.schema);
}

}  // namespace orrery::cli
