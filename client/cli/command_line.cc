#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <iterator>
#include <utility>

#include "client/cli/help/command_help.h"
#include "client/cli/options.h"

namespace orrery::cli {
namespace {

using sources::DateOrder;
using sources::DecimalMark;
using sources::FileFormat;
using sources::TotalsRows;

/// An option whose value is one of some words.
template <typename T, typename Target>
CLI::Option* AddChoice(CLI::App& app, const std::string& name, Target& value,
                       const std::vector<std::pair<std::string, T>>& choices,
                       const std::string& help) {
  std::vector<std::string> words;
  words.reserve(choices.size());
  for (const auto& choice : choices) {
    words.push_back(choice.first);
  }
  const auto choose = [&value, choices](const std::string& word) {
    value = std::ranges::find(choices, word, &std::pair<std::string, T>::first)->second;
  };
  return app.add_option_function<std::string>(name, choose, help)
      ->check(CLI::IsMember(words).description(""))
      ->type_name(CLI::detail::join(words, "|"));
}

template <typename T>
CLI::Option* AddOptional(CLI::App& app, const std::string& name, std::optional<T>& value,
                         const std::string& help) {
  return app.add_option_function<T>(name, [&value](const T& given) { value = given; }, help);
}

/// An option that takes one value each time it is given.
CLI::Option* AddRepeated(CLI::App& app, const std::string& name, std::vector<std::string>& values,
                         const std::string& help) {
  return app.add_option(name, values, help)->allow_extra_args(false);
}

void AddConnectionOptions(CLI::App& app, ConnectionOptions& options) {
  auto* server =
      app.add_option("--server", options.server,
                     "The server, or several with commas; $ORRERY_SERVER, or 127.0.0.1:7654")
          ->type_name("HOST:PORT");
  auto* data = app.add_option("--data", options.data, "Run a private orreryd on this folder")
                   ->type_name("DIR")
                   ->check([](const std::string& path) { return path.empty() ? "is empty" : ""; })
                   ->excludes(server);
  const auto pass_on = [&](const std::string& flag, const std::string& help) {
    const auto add = [&options, flag](const std::string& value) {
      options.daemon_flags.push_back(flag + "=" + value);
    };
    return app.add_option_function<std::string>(flag, add, help)->needs(data);
  };
  pass_on("--memory-limit", "The private server's memory, such as 4G")->type_name("SIZE");
  pass_on("--threads", "The private server's worker threads")->type_name("N");
  auto* token =
      app.add_option("--token", options.token, "The access token; $ORRERY_TOKEN hides it from ps")
          ->type_name("TOKEN");
  app.add_option("--token-file", options.token_file, "A file that holds the token")
      ->excludes(token)
      ->type_name("FILE");
  app.add_flag("--tls", options.tls, "Use TLS, and trust the system's authorities")->excludes(data);
  app.add_option("--tls-ca", options.tls_ca, "Use TLS, and trust this PEM authority")
      ->type_name("FILE")
      ->excludes(data);
  auto* certificate =
      app.add_option("--tls-cert", options.tls_certificate, "This client's PEM certificate")
          ->type_name("FILE")
          ->excludes(data);
  auto* key = app.add_option("--tls-key", options.tls_key, "Its private key")->type_name("FILE");
  certificate->needs(key);
  key->needs(certificate);
  app.add_option("--time-zone", options.time_zone, "For timestamptz, such as Europe/Paris; or UTC")
      ->type_name("NAME");
  AddOptional(app, "--timeout", options.timeout_seconds, "Give up a statement or load after this")
      ->type_name("SECONDS")
      ->check(CLI::Range(0.001, 1e9).description(""));
}

CLI::App& AddCommand(CLI::App& app, const std::string& name, const std::string& help,
                     const std::string& examples) {
  return *app.add_subcommand(name, help)->footer("Examples:\n" + examples);
}

void AddSql(CLI::App& app, SqlCommand& command) {
  CLI::App& sql = AddCommand(app, "sql", "Run SQL, or open a shell",
                             "  orrery sql 'SELECT count(*) FROM sales'\n"
                             "  orrery sql -f report.sql --output report.parquet\n"
                             "  orrery sql 'SELECT * FROM sales WHERE store = $1' --param Oslo");
  auto* text = AddOptional(sql, "SQL", command.sql,
                           "Statements; else standard input, or a shell on a terminal");
  sql.add_option("-f,--file", command.file, "Run a script")->type_name("FILE")->excludes(text);
  AddChoice(sql, "--format", command.format, FormatNames(), "How to print results");
  sql.add_option("-o,--output", command.output, "Write results here; its suffix gives the format")
      ->type_name("FILE")
      ->check([](const std::string& path) { return path.empty() ? "is empty" : ""; });
  sql.add_flag("--timing", command.timing, "Print each statement's time");
  AddRepeated(sql, "--param", command.parameters, "The value of $1; again for $2, and so on")
      ->type_name("VALUE");
}

char ParseDelimiter(const std::string& text) {
  if (text == "\\t" || text == "tab") {
    return '\t';
  }
  if (text.size() != 1 || text.find_first_of("\"\r\n") != std::string::npos) {
    throw CLI::ValidationError("--delimiter",
                               "must be one ASCII character other than a quote, or tab");
  }
  return text.front();
}

void AddFileOptions(CLI::App& load, LoadCommand& command) {
  sources::SourceOptions& source = command.source;
  load.option_defaults()->group("Files");
  AddChoice<FileFormat>(load, "--format", source.format,
                        {{"csv", FileFormat::kCsv},
                         {"jsonl", FileFormat::kJsonLines},
                         {"parquet", FileFormat::kParquet},
                         {"xlsx", FileFormat::kWorkbook}},
                        "By default, the first bytes tell");
  load.add_option_function<std::string>(
          "--delimiter", [&](const std::string& text) { source.delimiter = ParseDelimiter(text); },
          "By default, comma, semicolon, tab or bar is detected")
      ->type_name("C");
  AddOptional(load, "--null", source.null_text, "How NULL is spelled; by default an empty field")
      ->type_name("TEXT");
  auto* no_header = load.add_flag_callback(
      "--no-header", [&] { source.header_rows = 0; }, "Fields are in the table's order");
  AddOptional(load, "--header-rows", source.header_rows,
              "Rows in the header; the first has the names")
      ->type_name("N")
      ->check(CLI::Range(1, 100).description(""))
      ->excludes(no_header);
  AddOptional(load, "--skip", source.skip_lines, "Lines above the header; by default detected")
      ->type_name("N")
      ->check(CLI::Range(0, 10'000).description(""));
  load.add_flag("--keep-blank-rows", source.keep_blank_rows, "Load rows of empty fields as NULLs");
  AddChoice<TotalsRows>(load, "--totals", source.totals,
                        {{"skip", TotalsRows::kSkip}, {"keep", TotalsRows::kKeep}},
                        "Rows labelled as totals; by default skipped if they add up");
  load.add_option("--encoding", source.encoding, "Such as windows-1252; by default UTF-8")
      ->type_name("NAME");

  load.option_defaults()->group("Values");
  AddChoice<DateOrder>(load, "--date-order", source.values.date_order,
                       {{"dmy", DateOrder::kDayFirst},
                        {"mdy", DateOrder::kMonthFirst},
                        {"ymd", DateOrder::kYearFirst}},
                       "How to read 01/02/2024");
  AddChoice<DecimalMark>(load, "--decimal", source.values.decimal_mark,
                         {{"point", DecimalMark::kPoint}, {"comma", DecimalMark::kComma}},
                         "The decimal mark; the other separates thousands");
  load.add_flag("--invalid-as-null", source.values.invalid_as_null,
                "Read a database's NaN numerics and dates of zeros as NULL");
  load.add_flag("--round", source.values.round, "Round values that are finer than their column");
  load.add_option("--max-errors", command.rejects.max_errors, "Set up to this many bad rows aside")
      ->type_name("N")
      ->check(CLI::NonNegativeNumber.description(""));
  load.add_option("--rejects", command.rejects.file, "Write those rows and their reasons here")
      ->type_name("FILE")
      ->needs("--max-errors");
}

void AddTableOptions(CLI::App& load, TableLoad& table) {
  load.option_defaults()->group("For the table that they follow");
  load.add_option("--query", table.query, "What to read from a database")->type_name("SQL");
  load.add_option("--sheet", table.sheet, "The name or number of a workbook's sheet")
      ->type_name("NAME");
  AddRepeated(load, "--columns", table.columns, "Read only these columns of the source")
      ->delimiter(',')
      ->type_name("A,B");
  load.add_option("--replace-where", table.replace_where, "Delete these rows in the same commit")
      ->type_name("PREDICATE");
  TableShape& shape = table.shape;
  AddRepeated(load, "--key", shape.key, "With --create: the primary key")
      ->delimiter(',')
      ->type_name("A,B");
  AddOptional(load, "--sort-key", shape.sort_key, "With --create: the sort key, or none")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->type_name("A,B");
  AddRepeated(load, "--references", shape.references, "With --create: a foreign key")
      ->type_name("COLUMN=TABLE");
  load.add_option("--time-key", shape.time_key,
                  "With --create: keep versions, dated by this column")
      ->type_name("COLUMN");
  load.add_option("--parent", shape.parent, "With --create: store the rows with this master table")
      ->type_name("TABLE");
}

void AddLoad(CLI::App& app, LoadCommand& command, TableLoad& table) {
  CLI::App& load =
      AddCommand(app, "load", "Load files or a query's rows into tables, in one commit",
                 "  orrery load sales 2024-*.csv.gz\n"
                 "  orrery load product product.parquet --create --key id\n"
                 "  orrery load product product.csv --and sales sales.csv --batch-id 2024-06-01\n"
                 "  orrery load sales postgresql:///shop --query 'SELECT * FROM sales'");
  load.add_option("TABLE", table.table, "The table")->required();
  load.add_option("SOURCE", table.sources,
                  "CSV, JSON, Parquet or xlsx files, folders, - for standard input, "
                  "postgresql://... or odbc:...")
      ->required();
  // Only here for the help: the arguments are cut at each one before they are parsed.
  load.add_option("--and", "Another table and its sources, in the same commit")
      ->type_name("TABLE SOURCE...")
      ->check([](const std::string&) { return "is followed by a space, a table and its sources"; });
  load.add_flag("--create", command.create, "Infer and create the table, and print its DDL");
  load.add_flag("--dry-run", command.dry_run, "With --create: only print the DDL");
  load.add_flag("--strict", command.strict, "Refuse keys that their dimension lacks");
  load.add_option("--batch-id", command.batch_id, "Do nothing if this id was loaded before")
      ->type_name("ID");
  load.add_option("--as-of", command.as_of, "When a dimension's snapshot takes effect")
      ->type_name("TIME");
  AddFileOptions(load, command);
  AddTableOptions(load, table);
}

void AddImport(CLI::App& app, ImportCommand& command) {
  CLI::App& import =
      AddCommand(app, "import", "Copy a database's tables, or bring the copy up to date",
                 "  orrery import postgresql://reader@db/shop --dry-run > star.sql\n"
                 "  orrery import postgresql://owner@db/shop --follow\n"
                 "  orrery import odbc:DSN=shop sales product --time-key product.since");
  import.add_option("URL", command.url, "postgresql://... or odbc:...")->required();
  import.add_option("TABLE", command.tables, "By default, every table of the schema");
  AddRepeated(import, "--schema", command.schemas,
              "In the source; by default, the connection's own")
      ->type_name("NAME");
  AddRepeated(import, "--into", command.into, "In Orrery; by default, the name of each --schema")
      ->type_name("SCHEMA");
  import.add_flag("--dry-run", command.dry_run, "Print the proposed tables, and change nothing");
  AddRepeated(import, "--watermark", command.watermarks,
              "Read only newer rows, and ranges that changed")
      ->type_name("TABLE.COLUMN");
  AddRepeated(import, "--deletes", command.deletes, "For rows that go from behind a watermark")
      ->type_name("[TABLE=]mirror|keep");
  AddRepeated(import, "--time-key", command.time_keys, "Keep versions, dated by this column")
      ->type_name("TABLE.COLUMN");
  AddRepeated(import, "--fact-time", command.fact_times, "When this table's rows see versions")
      ->type_name("TABLE.COLUMN");
  AddRepeated(import, "--dimension", command.dimensions, "Treat this table as a dimension")
      ->type_name("TABLE");
  AddRepeated(import, "--discard", command.discards, "Follow a change that loses stored values")
      ->type_name("TABLE");
  import.add_flag("--full", command.full, "Read every row, even into a table of another source");
  import.add_option("--as-of", command.as_of, "When changed dimension rows take effect")
      ->type_name("TIME");
  import.add_flag("--strict", command.strict, "Refuse keys that their dimension lacks");
  import.add_flag("--round", command.round, "Round values that are finer than their column");
  import.add_flag("--invalid-as-null", command.invalid_as_null,
                  "Read NaN numerics and dates of zeros as NULL");
  import.add_flag("--follow", command.follow, "Then apply PostgreSQL's changes until stopped")
      ->excludes("--watermark");
  import.add_flag("--unfollow", command.unfollow, "Remove the slot and publication of --follow")
      ->excludes("--follow", "--dry-run");
  import.add_option("--slot", command.slot, "With --unfollow, one that Orrery does not know")
      ->needs("--unfollow")
      ->type_name("NAME");
}

std::vector<Argument> ArgumentsOf(const CLI::App& app) {
  std::vector<Argument> arguments;
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& value : option->results()) {
      arguments.push_back({option->get_positional() ? "" : option->get_name(),
                           option->get_expected_max() == 0 ? std::nullopt : std::optional(value)});
    }
  }
  return arguments;
}

CommandHelp HelpOf(const CLI::App& app) {
  CommandHelp help{app.get_name(), app.get_description(),
                   CLI::detail::split(app.get_footer(), '\n')};
  help.examples.erase(help.examples.begin());
  for (const CLI::Option* option : app.get_options()) {
    OptionHelp& entry = help.options.emplace_back();
    entry.description = option->get_description();
    entry.group = option->get_group();
    if (option->get_positional()) {
      entry.value = option->get_name();
    } else {
      entry.flags = CLI::detail::split(option->get_name(false, true), ',');
      entry.value = option->get_expected_max() == 0 ? "" : option->get_type_name();
    }
  }
  for (const CLI::App* command : app.get_subcommands({})) {
    help.commands.push_back(HelpOf(*command));
  }
  return help;
}

class Parser {
 public:
  Parser() {
    app_.set_version_flag("--version", "orrery " ORRERY_VERSION);
    app_.require_subcommand(0, 1)->fallthrough();
    app_.get_formatter()->column_width(32);
    app_.footer(
        "Examples:\n"
        "  orrery --data shop load sales sales.csv --create\n"
        "  orrery --data shop sql 'SELECT count(*) FROM sales'");
    AddConnectionOptions(app_, connection_);
    AddSql(app_, sql_);
    AddLoad(app_, load_, table_);
    AddImport(app_, import_);
    AddCommand(app_, "compact", "Merge each table's segments into one", "  orrery compact sales")
        .add_option("TABLE", compact_.table, "By default, every table");
    AddCommand(app_, "check", "Verify every checksum and reference", "  orrery --data shop check");
    CLI::App& backup = AddCommand(app_, "backup", "Copy one snapshot into a new data folder",
                                  "  orrery backup /backups/monday\n"
                                  "  orrery backup /backups/tuesday --since /backups/monday");
    backup.add_option("DIR", backup_.folder, "A folder that is empty or does not exist")
        ->required();
    backup
        .add_option("--since", backup_.since,
                    "Transfer only what this backup lacks, and link the rest")
        ->type_name("EARLIER");
    AddCommand(app_, "cancel", "Stop a running statement or load", "  orrery cancel 42")
        .add_option("QUERY_ID", cancel_.query_id, "Its id in system.queries")
        ->required();
  }

  Invocation Parse(const std::vector<std::string>& arguments) {
    // The build and the shells' completion scripts ask for these.
    if (arguments == std::vector<std::string>{"--man-page"}) {
      std::cout << ManPage(HelpOf(app_));
      return {};
    }
    if (!arguments.empty() && arguments.front() == "--complete") {
      const auto choices = CompleteArgument(HelpOf(app_), {arguments.begin() + 1, arguments.end()});
      std::ranges::copy(choices, std::ostream_iterator<std::string>(std::cout, "\n"));
      return {.command = ExitCommand{choices.empty() ? 1 : 0}};
    }
    try {
      auto end = std::ranges::find(arguments, "--and");
      ParsePart({arguments.begin(), end});
      if (app_.get_subcommands().empty()) {
        std::cerr << app_.help();
        return {.command = ExitCommand{kUsageStatus}};
      }
      const std::string name = app_.get_subcommands().front()->get_name();
      while (end != arguments.end()) {
        if (name != "load") {
          throw CLI::ExtrasError({"--and"});
        }
        std::vector<std::string> part{name};
        const auto begin = end + 1;
        end = std::find(begin, arguments.end(), "--and");
        part.insert(part.end(), begin, end);
        ParsePart(part);
      }
      return Chosen(name);
    } catch (const CLI::ParseError& error) {
      return {.command = ExitCommand{app_.exit(error) == 0 ? 0 : kUsageStatus}};
    }
  }

 private:
  static constexpr int kUsageStatus = 2;

  void ParsePart(std::vector<std::string> arguments) {
    // SQL that opens with a comment would be taken for an option.
    for (std::string& argument : arguments) {
      if (argument.starts_with("--") && argument.find('\n') < argument.find('=')) {
        argument.insert(0, " ");
      }
    }
    std::ranges::reverse(arguments);
    app_.parse(arguments);
    load_.tables.push_back(std::exchange(table_, {}));
  }

  Invocation Chosen(const std::string& name) {
    if (name == "sql") {
      return {connection_, sql_};
    }
    if (name == "load") {
      return {connection_, load_};
    }
    if (name == "import") {
      import_.connection_arguments = ArgumentsOf(app_);
      import_.arguments = ArgumentsOf(*app_.get_subcommand(name));
      return {connection_, import_};
    }
    if (name == "compact") {
      return {connection_, compact_};
    }
    if (name == "cancel") {
      return {connection_, cancel_};
    }
    if (name == "backup") {
      return {connection_, backup_};
    }
    return {connection_, CheckCommand{}};
  }

  CLI::App app_{"Run SQL on an Orrery server, and load data into it", "orrery"};
  ConnectionOptions connection_;
  SqlCommand sql_;
  LoadCommand load_;
  TableLoad table_;
  ImportCommand import_;
  CompactCommand compact_;
  BackupCommand backup_;
  CancelCommand cancel_;
};

}  // namespace

Invocation ParseCommandLine(const std::vector<std::string>& arguments) {
  return Parser().Parse(arguments);
}

}  // namespace orrery::cli
