// The input is a statement. It is parsed and bound and, if it is a query, planned and run.

#include <chrono>

#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/sample_folder.h"

void orrery::Fuzz(std::string_view input) {
  static const SampleFolder folder;
  static Engine engine(folder.options());
  const PreparedStatement statement(input);
  Activity activity(engine.activities(), {{"fuzz", Role::kAdmin}}, "fuzz",
                    Cancellation::Clock::now() + std::chrono::seconds(2));
  if (statement.writes() || statement.parameter_count() > 0) {
    (void)engine.Describe(statement, activity);
  }
  if (!statement.writes()) {
    RunStatement(engine, statement, activity);
  }
}
