#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/library/client.h"
#include "server/daemon/daemon.h"

namespace orrery {

/// A line for each row, with `|` between values.
using Lines = std::vector<std::string>;

[[nodiscard]] Lines LinesOf(const Batch& batch);
/// Each text is read as a value of `type`, but `NULL` is NULL.
[[nodiscard]] Column ColumnOf(Type type, const std::vector<std::string>& texts);
[[nodiscard]] Batch BatchOf(std::vector<Column> columns);

[[nodiscard]] testing::AssertionResult FailsWith(ErrorCode code, std::string_view part,
                                                 const std::function<void()>& work);
/// Waits for something that another thread or the server does. False after a minute.
[[nodiscard]] bool Eventually(const std::function<bool()>& condition);

/// A daemon in this process, on a new data folder and a Unix socket beside it.
class ServerFixture : public testing::Test {
 protected:
  ServerFixture();
  ~ServerFixture() override;

  /// With `options`. Stops the daemon first if it is running.
  void Start();

  [[nodiscard]] Client Connect(const std::string& token = "") const;
  /// Runs a statement as `client`.
  Lines Sql(std::string_view sql, const std::vector<Value>& parameters = {});

  std::filesystem::path folder;
  DaemonOptions options;
  std::optional<Daemon> daemon;
  Client client;
};

}  // namespace orrery
