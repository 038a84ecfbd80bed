#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "client/cli/output/format.h"
#include "client/sources/source_options.h"

namespace orrery::cli {

struct ConnectionOptions {
  std::string server;
  /// If not empty, a private daemon serves this folder, with `daemon_flags`.
  std::string data;
  std::vector<std::string> daemon_flags;
  std::string token;
  std::string token_file;
  bool tls = false;
  std::string tls_ca;
  std::string tls_certificate;
  std::string tls_key;
  std::string time_zone;
  std::optional<double> timeout_seconds;
};

struct SqlCommand {
  std::optional<std::string> sql;
  std::string file;
  /// By default, what the suffix of `output` says.
  std::optional<Format> format;
  std::string output;
  bool timing = false;
  std::vector<std::string> parameters;
};

/// What the user says of a table that is to be created.
struct TableShape {
  std::vector<std::string> key;
  std::optional<std::vector<std::string>> sort_key;
  std::string time_key;
  std::string parent;
  std::vector<std::string> references;  ///< Each `COLUMN,...=TABLE`.
};

struct TableLoad {
  std::string table;
  std::vector<std::string> sources;
  std::string query;
  std::string sheet;
  std::vector<std::string> columns;
  std::string replace_where;
  TableShape shape;
};

struct RejectOptions {
  std::uint64_t max_errors = 0;
  std::string file;
};

struct LoadCommand {
  std::vector<TableLoad> tables;
  bool create = false;
  bool dry_run = false;
  bool strict = false;
  std::string batch_id;
  std::string as_of;
  sources::SourceOptions source;
  RejectOptions rejects;
};

/// A flag, a value or both, as they were typed.
struct Argument {
  std::string flag;
  std::optional<std::string> value;
};

struct ImportCommand {
  std::string url;
  std::vector<std::string> tables;
  /// In the source. None means the connection's own.
  std::vector<std::string> schemas;
  /// In Orrery: none, one for all of `schemas`, or one for each.
  std::vector<std::string> into;
  /// Each `TABLE.COLUMN`.
  std::vector<std::string> watermarks;
  std::vector<std::string> time_keys;
  std::vector<std::string> fact_times;
  std::vector<std::string> dimensions;
  /// Each `mirror` or `keep`, perhaps after `TABLE=`.
  std::vector<std::string> deletes;
  /// Tables that may lose what the source no longer has, to follow its definitions.
  std::vector<std::string> discards;
  /// Reads every row, whatever the watermarks, even into tables that hold other rows.
  bool full = false;
  bool dry_run = false;
  bool strict = false;
  bool round = false;
  bool invalid_as_null = false;
  std::string as_of;
  bool follow = false;
  bool unfollow = false;
  /// The one to remove. Empty means that of the source's follower.
  std::string slot;
  /// For the commands that an error proposes.
  std::vector<Argument> connection_arguments;
  std::vector<Argument> arguments;
};

struct CompactCommand {
  std::string table;
};

struct CheckCommand {};

struct BackupCommand {
  std::string folder;
  /// An earlier backup.
  std::optional<std::string> since;
};

struct CancelCommand {
  std::uint64_t query_id = 0;
};

/// The command line has been answered, as with `--help`, or refused.
struct ExitCommand {
  int status = 0;
};

struct Invocation {
  ConnectionOptions connection;
  std::variant<ExitCommand, SqlCommand, LoadCommand, ImportCommand, CompactCommand, CheckCommand,
               BackupCommand, CancelCommand>
      command;
};

[[nodiscard]] Invocation ParseCommandLine(const std::vector<std::string>& arguments);

}  // namespace orrery::cli
