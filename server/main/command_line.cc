#include "server/main/command_line.h"

#include <CLI/CLI.hpp>
#include <istream>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "proto/types/error.h"
#include "server/access/address.h"
#include "server/daemon/machine.h"
#include "server/main/version.h"

namespace orrery {
namespace {

constexpr std::size_t kMinMemoryBytes = std::size_t{16} << 20;
constexpr int kMaxThreads = 1024;
constexpr int kMaxRequests = 10'000;
constexpr int kMaxConnections = 100'000;
constexpr int kMaxBlockRows = 1 << 14;

/// Windows editors start a file with a byte order mark.
class ConfigFormat : public CLI::ConfigTOML {
 public:
  std::vector<CLI::ConfigItem> from_config(std::istream& input) const override {
    for (const int byte : {0xEF, 0xBB, 0xBF}) {
      input.ignore(input.peek() == byte ? 1 : 0);
    }
    return CLI::ConfigTOML::from_config(input);
  }
};

void AddAccessFlags(CLI::App& app, AccessOptions& options) {
  app.option_defaults()->group("Access");
  app.add_option("--listen", options.listen, "HOST:PORT or unix:PATH")->capture_default_str();
  app.add_option("--tokens", options.tokens, "A file of tokens, which SIGHUP reloads");
  auto* certificate =
      app.add_option("--tls-cert", options.tls_certificate, "The server's PEM certificate chain");
  auto* key = app.add_option("--tls-key", options.tls_key, "Its PEM private key");
  certificate->needs(key);
  key->needs(certificate);
  app.add_option("--tls-client-ca", options.tls_client_ca,
                 "Require client certificates signed by this PEM authority")
      ->needs(certificate);
  app.add_flag("--insecure", options.insecure, "Listen beyond loopback without TLS or credentials");
}

void AddReplicaFlags(CLI::App& app, FollowOptions& options) {
  app.option_defaults()->group("Replica");
  app.add_option("--follow", options.primary, "Be a read-only replica of the server at HOST:PORT")
      ->check([](const std::string& address) {
        try {
          static_cast<void>(Address::Parse(address));
          return std::string();
        } catch (const Error& error) {
          return std::string(error.what());
        }
      });
  // Without --follow these do nothing, so that removing that one flag promotes.
  app.add_option("--follow-token-file", options.token_file,
                 "Holds a token of the primary's with the replica role");
  app.add_option("--follow-tls-ca", options.tls_ca,
                 "The PEM authority of the primary's certificate");
  auto* certificate = app.add_option("--follow-tls-cert", options.tls_certificate,
                                     "A PEM client certificate for the primary");
  auto* key = app.add_option("--follow-tls-key", options.tls_key, "Its PEM private key");
  certificate->needs(key);
  key->needs(certificate);
  app.add_option("--max-lag", options.max_lag_seconds,
                 "Seconds of lag past which the health check orrery.replication fails")
      ->capture_default_str();
}

void AddLimitFlags(CLI::App& app, DaemonOptions& options) {
  app.option_defaults()->group("Limits");
  options.threads = AvailableCores();
  options.memory_limit_bytes = AvailableMemoryBytes() / 4 * 3;
  app.add_option("--threads", options.threads, "Worker threads; by default one for each core")
      ->check(CLI::Range(1, kMaxThreads));
  app.add_option("--memory-limit", options.memory_limit_bytes,
                 "Such as 4G; by default 3/4 of the machine's or the cgroup's memory")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false).description(""))
      ->check([](const std::string& bytes) {
        return bytes.starts_with('-') || std::stoull(bytes) < kMinMemoryBytes
                   ? "must be at least 16M"
                   : "";
      })
      ->type_name("SIZE");
  app.add_option("--spill-limit", options.spill_limit_bytes,
                 "Disk for queries that outgrow memory; by default half of what is free")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false).description(""))
      ->type_name("SIZE");
  app.add_option("--rollup-budget", options.rollup_budget_bytes,
                 "Disk for learned rollups; by default a tenth of the facts' size; 0 learns none")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false).description(""))
      ->check([](const std::string& bytes) {
        return bytes.starts_with('-') ? "must be at least 0" : "";
      })
      ->type_name("SIZE");
  app.add_option("--max-running", options.gate.max_running, "Requests that work at once")
      ->check(CLI::Range(1, kMaxRequests))
      ->capture_default_str();
  app.add_option("--max-queued", options.gate.max_queued, "Requests that may wait for their turn")
      ->check(CLI::Range(0, kMaxRequests))
      ->capture_default_str();
  app.add_option("--max-connections", options.max_connections, "Open client connections")
      ->check(CLI::Range(1, kMaxConnections))
      ->capture_default_str();
  app.add_option("--stall-timeout", options.gate.stall_timeout_seconds,
                 "Seconds that a call may wait for its client")
      ->check(CLI::PositiveNumber.description(""))
      ->capture_default_str();
  app.add_option("--transaction-timeout", options.transaction_timeout_seconds,
                 "Seconds that a transaction may go unused before it is rolled back")
      ->check(CLI::PositiveNumber.description(""))
      ->capture_default_str();
  app.add_option("--shutdown-grace", options.shutdown_grace_seconds,
                 "Seconds that requests get to finish after SIGTERM")
      ->capture_default_str();
}

void AddMonitoringFlags(CLI::App& app, ServeCommand& serve) {
  app.option_defaults()->group("Monitoring");
  app.add_option("--metrics-listen", serve.daemon.metrics_listen,
                 "Serve Prometheus metrics over HTTP at HOST:PORT");
  app.add_option("--health-listen", serve.daemon.health_listen,
                 "Also serve gRPC health checks, without TLS, at HOST:PORT");
  app.add_option("--scrub-interval", serve.daemon.scrub_interval_seconds,
                 "Seconds between background checks of every file; 0 for none")
      ->capture_default_str();
  app.add_option("--log-level", serve.log_level, "debug logs every request")
      ->check(CLI::IsMember({"debug", "info", "warning", "error"}))
      ->capture_default_str();
  app.add_option("--slow-query-ms", serve.daemon.gate.slow_query_ms,
                 "Log requests that take at least this long")
      ->capture_default_str();
}

void AddHiddenFlags(CLI::App& app, ServeCommand& serve) {
  app.option_defaults()->group("");
  app.add_flag("--private", serve.is_private);
  app.add_flag("!--no-maintenance", serve.daemon.background_maintenance);
  app.add_option("--block-rows", serve.daemon.block_rows)->check(CLI::Range(1, kMaxBlockRows));
  app.add_option("--rollup-mode", serve.daemon.rollup_mode)
      ->transform(CLI::CheckedTransformer(
          std::map<std::string, RollupMode>{{"normal", RollupMode::kNormal},
                                            {"forced", RollupMode::kForced},
                                            {"frozen", RollupMode::kFrozen}}));
}

CLI::App& AddTokenSubcommand(CLI::App& app, AddTokenCommand& command) {
  CLI::App& add =
      *app.add_subcommand("add-token", "Print a new token, and append its hash to a token file");
  add.add_option("FILE", command.file, "The file for --tokens")->required();
  add.add_option("NAME", command.name, "Who will use the token")->required();
  add.add_option("ROLE", command.role, "limited, read, replica, write or admin")->required();
  add.footer("Example: orreryd add-token /etc/orrery/tokens dashboards read");
  return add;
}

}  // namespace

Command ParseCommandLine(int argc, const char* const* argv) {
  ServeCommand serve;
  AddTokenCommand add_token;
  CLI::App app("The Orrery server.", "orreryd");
  const CLI::App& add_token_app = AddTokenSubcommand(app, add_token);
  app.footer("Example: orreryd --data /var/lib/orrery --memory-limit 4G");
  app.set_version_flag("--version", std::string("orreryd ") + kVersion);
  app.set_config("--config", "", "A file of `name = value` lines, named as the flags, which win");
  app.config_formatter(std::make_shared<ConfigFormat>());
  app.allow_config_extras(CLI::config_extras_mode::error);
  app.add_option("--data", serve.daemon.data, "The data folder, which is created if need be");
  AddAccessFlags(app, serve.daemon.access);
  AddReplicaFlags(app, serve.daemon.follow);
  AddLimitFlags(app, serve.daemon);
  AddMonitoringFlags(app, serve);
  AddHiddenFlags(app, serve);
  try {
    app.parse(argc, argv);
    if (add_token_app.parsed()) {
      return add_token;
    }
    if (serve.daemon.data.empty()) {
      throw CLI::RequiredError("--data");
    }
  } catch (const CLI::ParseError& error) {
    return ExitCommand{app.exit(error) == 0 ? 0 : 2};
  }
  return serve;
}

}  // namespace orrery
