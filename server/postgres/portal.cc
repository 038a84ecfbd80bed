#include "server/postgres/portal.h"

#include <algorithm>
#include <utility>

#include "proto/types/sql_states.h"
#include "proto/types/value_text.h"
#include "server/postgres/command_tag.h"
#include "server/postgres/conversation.h"
#include "server/postgres/dispatch.h"
#include "server/postgres/responses.h"
#include "server/postgres/values/data_rows.h"

namespace orrery::postgres {
namespace {

[[noreturn]] void FailAsChanged() {
  Fail(sqlstate::kChangedResultType,
       "The statement's columns have changed since it was prepared. Prepare it again.");
}

Error AfterCommit(const Error& error) {
  return {
      error.kind(),
      fmt::format("The statement is committed, but its rows were not all sent. {}", error.what())};
}

/// A parameter's value can give a column another type than the client was told.
void Convert(Result& result, const Schema& promised, absl::TimeZone zone) {
  if (result.schema.size() != promised.size()) {
    FailAsChanged();
  }
  result.schema = promised;
  result.next = [next = std::move(result.next), promised, zone] {
    std::optional<Batch> rows = next();
    for (std::size_t index = 0; rows && index < promised.size(); ++index) {
      Column& column = rows->columns[index];
      if (OidOf(column.type()) != OidOf(promised[index].type)) {
        Type type = promised[index].type;
        type.precision = type.scale = 0;  // A numeric's digits were only a guess.
        column = ParseColumn(FormatColumn(column, zone), type, zone);
      }
    }
    return rows;
  };
}

}  // namespace

Portal::Portal(Conversation& conversation, std::shared_ptr<Statement> statement,
               std::vector<Value> parameters, std::vector<Format> formats)
    : conversation_(conversation),
      moment_(conversation.block().moment()),
      statement_(std::move(statement)),
      parameters_(std::move(parameters)),
      formats_(std::move(formats)) {}

void Portal::Start(Company company) {
  if (!std::exchange(has_started_, true)) {
    call_ = conversation_.TakeCall();
    Run([&] { Open(company); });
  } else if (failure_) {
    throw Error(*failure_);
  }
}

void Portal::Run(const std::function<void()>& body) {
  CloseIfDropped();
  if (failure_) {
    throw Error(*failure_);
  }
  if (!call_) {
    return;
  }
  try {
    call_->Run(body);
  } catch (const Error& error) {
    conversation_.sql_at_work = statement_->sql;
    failure_ = call_->has_committed() ? AfterCommit(error) : error;
    Close();
    throw Error(*failure_);
  }
  if (!feed_) {
    Close();
  }
}

void Portal::Open(Company company) {
  call_->Admit(statement_->text());
  if (company == Company::kFollowed) {
    conversation_.block().BeginImplicit(*statement_, *call_);
  }
  const bool is_described = statement_->types && statement_->types->returns_rows;
  const bool writes = statement_->prepared->writes();
  if (is_described && writes) {
    CheckDescriptionHolds();  // Afterwards would be too late.
  }
  parameters_.resize(statement_->prepared->parameter_count());
  Result result = RunStatement(conversation_, *statement_, std::move(parameters_), *call_);
  if (is_described && !HaveSameWireTypes(result.schema, statement_->types->schema)) {
    if (!writes) {
      CheckDescriptionHolds();
    }
    Convert(result, statement_->types->schema, call_->activity().session().zone);
  }
  for (const std::string& notice : result.notices) {
    WriteNotice(notice, conversation_.client().channel.out());
  }
  outcome_ = {result.tag, {}, result.rows_affected, result.returns_rows, result.schema};
  outcome_.sources = std::move(result.sources);
  if (result.returns_rows) {
    feed_ = std::make_unique<ResultFeed>(call_->request(), std::move(result), kDataRowValueBytes);
  }
}

void Portal::CheckDescriptionHolds() {
  if (!HaveSameWireTypes(DescribeStatement(conversation_, *statement_, *call_).schema,
                         statement_->types->schema)) {
    FailAsChanged();
  }
}

std::vector<Format> Portal::FormatsFor(const Schema& schema) const {
  if (formats_.size() <= 1) {
    std::vector<Format> alike(schema.size(), formats_.empty() ? Format::kText : formats_.front());
    return alike;
  }
  if (formats_.size() != schema.size()) {
    Fail(sqlstate::kProtocolViolation, "Bind gives {} formats, but the result has {} columns.",
         formats_.size(), schema.size());
  }
  return formats_;
}

std::optional<Batch> Portal::Pull(std::uint64_t max_rows) {
  if (rest_.row_count == 0) {
    std::optional<Batch> rows = feed_->Next();
    if (!rows) {
      feed_.reset();
    }
    if (!rows || rows->row_count <= max_rows) {
      return rows;
    }
    rest_ = *std::move(rows);
    rest_first_ = 0;
  }
  Batch rows =
      rest_.Slice(rest_first_, std::min<std::uint64_t>(max_rows, rest_.row_count - rest_first_));
  rest_first_ += rows.row_count;
  if (rest_first_ == rest_.row_count) {
    rest_ = {};
  }
  return rows;
}

std::optional<Batch> Portal::Next(std::uint64_t max_rows) {
  std::optional<Batch> rows;
  Run([&] { rows = Pull(max_rows); });
  return rows;
}

std::optional<std::string> Portal::Send(std::uint64_t max_rows) {
  std::uint64_t sent = 0;
  Run([&] {
    const std::vector<Format> formats = FormatsFor(schema());
    std::string& out = conversation_.client().channel.out();
    while (std::optional<Batch> rows = sent < max_rows ? Pull(max_rows - sent) : std::nullopt) {
      const std::size_t whole_bytes = out.size();
      try {
        AppendDataRows(*rows, formats, call_->activity().session().zone, out);
      } catch (...) {
        out.resize(whole_bytes);
        throw;
      }
      sent += rows->row_count;
      rows.reset();
      call_->FlushIfFull();
    }
  });
  return feed_ ? std::nullopt : std::optional(CommandTag(*statement_, outcome_, sent));
}

void Portal::CloseIfDropped() {
  if (call_ && call_->was_dropped()) {
    failure_.emplace(ErrorCode::kCancelled,
                     "The cursor was cancelled, or went unread for longer than --stall-timeout.");
    Close();
  }
}

void Portal::Close() {
  rest_ = {};
  feed_.reset();
  call_.reset();
}

}  // namespace orrery::postgres
