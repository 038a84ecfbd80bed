#include <algorithm>
#include <filesystem>
#include <system_error>

#include "client/cli/commands.h"
#include "client/cli/load/column_matching.h"
#include "client/cli/load/loader.h"
#include "client/cli/load/table_inference.h"
#include "client/cli/output/output.h"
#include "client/cli/table_sql.h"
#include "client/sources/folders.h"
#include "client/sources/open_source.h"

namespace orrery::cli {
namespace {

bool HasShape(const TableShape& shape) {
  return !shape.key.empty() || shape.sort_key || !shape.time_key.empty() || !shape.parent.empty() ||
         !shape.references.empty();
}

void CheckFlags(const LoadCommand& command) {
  std::size_t readers_of_input = 0;
  for (const TableLoad& load : command.tables) {
    if (!command.create && (HasShape(load.shape) || command.dry_run)) {
      Fail(ErrorCode::kInvalidArgument,
           "--key, --sort-key, --references, --time-key, --parent and --dry-run need --create.");
    }
    readers_of_input += std::ranges::count(load.sources, "-");
    for (const std::string& source : sources::ExpandFolders(load.sources)) {
      if (std::error_code ignored;
          std::filesystem::equivalent(source, command.rejects.file, ignored)) {
        Fail(ErrorCode::kInvalidArgument, "--rejects would overwrite the source {}.", source);
      }
    }
  }
  if (readers_of_input > 1) {
    Fail(ErrorCode::kInvalidArgument, "Standard input can be only one of the sources.");
  }
}

std::vector<SourceOpener> Openers(const TableLoad& load, const sources::SourceOptions& options) {
  std::vector<SourceOpener> openers;
  const std::vector<std::string> locations = sources::ExpandFolders(load.sources);
  for (const std::string& location : locations) {
    // Thousands of files must not all be open at once.
    if (std::error_code ignored;
        locations.size() > 1 && std::filesystem::is_regular_file(location, ignored)) {
      openers.emplace_back([=] { return sources::OpenSource(location, options); });
    } else {
      std::shared_ptr<sources::Source> source = sources::OpenSource(location, options);
      openers.emplace_back([source = std::move(source)] { return source; });
    }
  }
  return openers;
}

QualifiedName PlaceOfNewTable(const Connection& connection, const std::string& name,
                              bool is_dry_run) {
  try {
    if (ParseQualifiedName(name)) {
      return NameOfNewTable(name, connection.client().ListSchemas(connection.call_options()));
    }
  } catch (const Error& error) {
    // A dry run needs no server.
    if (!is_dry_run || error.code() != ErrorCode::kUnavailable) {
      throw;
    }
  }
  return {"", name};
}

}  // namespace

bool Run(const Connection& connection, const LoadCommand& command) {
  CheckFlags(command);
  std::vector<TableDescription> created;
  const TableFinder find_table = [&](const std::string& name) {
    const auto is_named = [&](auto& table) { return IsCalled(table, name); };
    const auto found = std::ranges::find_if(created, is_named);
    return found != created.end()
               ? *found
               : connection.client().DescribeTable(name, connection.call_options());
  };

  LoadRequest request{
      .strict = command.strict, .batch_id = command.batch_id, .as_of = command.as_of};
  std::vector<std::vector<SourceOpener>> openers;
  for (const TableLoad& load : command.tables) {
    const bool creates = command.create && (command.dry_run || !connection.FindTable(load.table));
    if (command.create && !creates && command.batch_id.empty() &&
        (command.tables.size() == 1 || HasShape(load.shape))) {
      Fail(ErrorCode::kAlreadyExists,
           "Table \"{}\" already exists. Leave out --create to load into it.", load.table);
    }
    sources::SourceOptions options = command.source;
    options.query = load.query;
    options.sheet = load.sheet;
    options.values.zone = connection.zone();
    options.values.is_zone_named = !connection.query_options().time_zone.empty();
    options.read_twice = creates;
    if (!creates) {
      options.expected_columns = ColumnNamesOf(find_table(load.table));
    }
    if (!load.columns.empty() && (creates || !options.has_header())) {
      options.expected_columns = load.columns;
    }
    openers.push_back(Openers(load, options));
    if (creates) {
      created.push_back(InferTable(load, PlaceOfNewTable(connection, load.table, command.dry_run),
                                   openers.back(), options.values, find_table));
      request.statements.push_back(Definition(created.back()));
      Output().Write(PrintableDefinition(created.back()));
    }
  }
  if (command.dry_run) {
    return true;
  }

  Loader loader(connection, request);
  for (std::size_t i = 0; i < command.tables.size(); ++i) {
    const TableLoad& load = command.tables[i];
    const TableDescription table = find_table(load.table);
    for (const SourceOpener& open : openers[i]) {
      loader.Add(table, open, load.columns, load.replace_where);
    }
  }
  loader.Run(command.rejects);
  return true;
}

}  // namespace orrery::cli
