#include "engine/plan/rollups/serving.h"

#include <absl/time/clock.h>

#include <algorithm>
#include <utility>

#include "engine/aggregates/states/stored_states.h"
#include "engine/expression/analysis.h"
#include "engine/plan/rollups/bound_shape.h"
#include "engine/plan/rollups/fact_blocks.h"
#include "engine/plan/rollups/learner.h"
#include "engine/plan/rollups/parts.h"
#include "engine/plan/rollups/rollup_planning.h"
#include "engine/plan/rollups/served_plan.h"
#include "proto/types/calendar.h"
#include "proto/types/error.h"

namespace orrery::planning {
namespace {

/// So few rows take no longer than planning does, whatever is done with them.
constexpr double kTriflingRows = 65'536;
/// A served query that reads fewer has no need of a smaller rollup.
constexpr double kLeastImprovedRows = 1'000'000;
/// Of a rollup's files, which have each set twice, so many bytes take as long as one fact.
constexpr double kSetBytesPerRow = 4;
/// A scan computes states and paths of JSON about so much slower for a rollup than for the query.
constexpr double kSlowPartCost = 8;

/// The largest table on disk that the plan reads, outside its subqueries.
const ScanNode* LargestScan(const Plan& plan, Conditions& conditions) {
  if (const auto* scan = NodeOf<ScanNode>(plan)) {
    return scan->table->definition().is_resident() ? nullptr : scan;
  }
  const auto* filter = NodeOf<FilterNode>(plan);
  const auto* join = NodeOf<JoinNode>(plan);
  if (filter != nullptr) {
    AppendConditions(Conjuncts(filter->condition), conditions);
  } else if (join == nullptr) {
    return nullptr;
  }
  const ScanNode* left = LargestScan(*plan.inputs[0], conditions);
  const ScanNode* right = join != nullptr && join->kind == JoinKind::kInner
                              ? LargestScan(*plan.inputs[1], conditions)
                              : nullptr;
  return left == nullptr ||
                 (right != nullptr && right->table->row_count() > left->table->row_count())
             ? right
             : left;
}

/// When the question's current versions are current, in microseconds. None if they differ in that.
std::optional<std::int64_t> NowOf(const StarQuestion& question) {
  std::vector<const ScanNode*> scans;
  std::optional<std::int64_t> now;
  for (const StarTable& table : question.tables) {
    const TableDefinition& definition = table.scan.table->definition();
    if (definition.time_key && !table.time) {
      scans.push_back(&table.scan);
      const std::int64_t time = table.scan.current_time;
      const std::int64_t micros = definition.columns[*definition.time_key].type.is_timestamp()
                                      ? time
                                      : DateToTimestamp(time);
      now = std::max(micros, now.value_or(micros));
    }
  }
  const bool agree = std::ranges::all_of(scans, [&](const ScanNode* scan) {
    return IsFiniteTime(*now) &&
           CurrentTimeOf(scan->table->definition(), *now) == scan->current_time;
  });
  return agree ? std::optional(now.value_or(absl::ToUnixMicros(absl::Now()))) : std::nullopt;
}

/// `what` is what it serves.
RollupNote NoteOfServing(const Rollup& rollup, std::string_view what, const Snapshot& snapshot) {
  for (const std::uint64_t id : rollup.status().views) {
    if (const ViewDefinition* view = snapshot.ViewWithId(id)) {
      return {fmt::format("{} serves {}", view->name, what), id};
    }
  }
  return {fmt::format("learned_{} serves {}", rollup.id(), what)};
}

}  // namespace

/// Finds the rollup that answers one question with the fewest rows.
class RollupServing::Choice {
 public:
  struct Offer {
    RollupPtr rollup;
    RollupMatch match;
    Coverage coverage;
    /// The covered blocks that reach into the ragged ends.
    std::shared_ptr<const Table> ends;
    double cost = 0;
  };

  Choice(const RollupServing& serving, const StarQuestion& question, std::int64_t now,
         ColumnRegistry& columns)
      : serving_(serving),
        question_(question),
        now_(now),
        columns_(columns),
        share_(ScannedShare(question.tables[0].scan, question.conditions)),
        scanned_rows_(share_ * static_cast<double>(question.facts().row_count())) {}

  void Consider(const RollupPtr& rollup) {
    const std::optional<Shape> shape = Shape::Parse(rollup->definition().shape);
    const std::vector<const Table*> tables = TablesOf(rollup->definition(), *serving_.snapshot_);
    if (!shape || tables.empty()) {
      return;
    }
    Mismatch mismatch;
    std::optional<RollupMatch> match = MatchShape(question_, *shape, columns_, mismatch);
    if (!match) {
      mismatch_ = mismatch_ && mismatch_->progress > mismatch.progress ? mismatch_ : mismatch;
      return;
    }
    Offer offer{rollup, *std::move(match), rollup->Cover(tables, now_, serving_.context_)};
    if (!offer.coverage.rows) {
      is_awaited_ = true;
    } else if (Price(offer) && (!best_ || offer.cost < best_->cost)) {
      best_ = std::move(offer);
    }
  }

  /// For tests: builds a rollup for the question at once.
  void Force() {
    RollupStore& store = serving_.context_.rollups->store();
    const std::optional<WantedShape> wanted = ShapeToLearn(question_, generality());
    if (!wanted || best_ || is_awaited_) {
      return;
    }
    try {
      const BoundShape bound(wanted->WithGrain(Grain::kDay), *serving_.snapshot_);
      if (const RollupPtr rollup = store.Learn(bound.Definition(), bound.tables())) {
        store.Build(rollup->id(), serving_.context_.cancellation);
        Consider(rollup);
      }
    } catch (const Error&) {
      serving_.context_.cancellation.Check();
    }
  }

  /// Tells the learner how many rows are read for lack of a better rollup.
  void Teach() const {
    const double rows = best_ ? best_->cost : scanned_rows_;
    if (rows < (best_ ? kLeastImprovedRows : kLeastLearnedRows) || is_awaited_) {
      return;
    }
    const auto is_wanted = [&](Generality generality) {
      std::optional<WantedShape> wanted = ShapeToLearn(question_, generality);
      return wanted && serving_.context_.rollups->learner().Note(
                           *std::move(wanted), {rows, share_, question_.facts().row_count()});
    };
    if (!is_wanted(generality()) && !serving_.hides_rows_ && !best_) {
      is_wanted(Generality::kSameConstants);
    }
  }

  [[nodiscard]] std::optional<Offer>& best() { return best_; }

  [[nodiscard]] std::string WhyNone() const {
    if (question_.facts().row_count() == 0) {
      return "it has no rows";
    }
    if (is_awaited_) {
      return "the one that fits is not built yet, or fails on some of its rows";
    }
    if (is_too_dear_) {
      return "the scan is cheaper";
    }
    return mismatch_ ? mismatch_->Text(columns_) : "none is declared or learned yet";
  }

 private:
  [[nodiscard]] Generality generality() const {
    return serving_.hides_rows_ ? Generality::kInfallible : Generality::kAnyConstants;
  }

  /// False if the scan is better.
  bool Price(Offer& offer) {
    const Coverage& coverage = offer.coverage;
    const auto rows_of = [](const Table& table) { return static_cast<double>(table.row_count()); };
    const double uncovered_rows = std::min(scanned_rows_, rows_of(*coverage.uncovered));
    double end_rows = 0;
    if (const std::optional<RaggedEnds>& ends = offer.match.ends) {
      const StarColumn place = *question_.Find(ends->column->column);
      offer.ends = place.table > 0
                       ? coverage.covered
                       : SelectBlocks(*coverage.covered,
                                      BlocksWithin(*coverage.covered, place.column, ends->ranges));
      // The scan skips most of the facts for the ends of another table's time, if it is sorted by
      // it.
      end_rows = place.table > 0 ? scanned_rows_ / 4 : rows_of(*offer.ends);
    }
    const bool reads_sets =
        scanned_rows_ >= kLeastLearnedRows &&
        std::ranges::any_of(question_.parts, GivesSet, &NamedAggregate::aggregate);
    const double set_rows =
        reads_sets ? static_cast<double>(offer.rollup->status().disk_bytes) / kSetBytesPerRow : 0;
    offer.cost = std::max(rows_of(*coverage.rows), set_rows) * share_ +
                 (uncovered_rows + end_rows) * CostOfFact();
    const bool is_forced = serving_.context_.rollups->store().mode() != RollupMode::kNormal;
    const bool pays = is_forced || offer.cost <= scanned_rows_ + kTriflingRows;
    if (pays && FindsAllCodes(*coverage.uncovered) && (!offer.ends || FindsAllCodes(*offer.ends))) {
      // One that is being rebuilt calls for no other.
      is_awaited_ |= uncovered_rows > kTriflingRows;
      return true;
    }
    (uncovered_rows > kTriflingRows ? is_awaited_ : is_too_dear_) = true;
    return false;
  }

  [[nodiscard]] double CostOfFact() const {
    const auto is_json = [&](const ScanColumn& one) { return columns_[one.id].type.is_json(); };
    const bool is_slow =
        std::ranges::any_of(question_.parts, GivesState, &NamedAggregate::aggregate) ||
        std::ranges::any_of(question_.tables[0].scan.columns, is_json);
    return is_slow ? kSlowPartCost : 1;
  }

  [[nodiscard]] bool FindsAllCodes(const Table& facts) const {
    return std::ranges::all_of(question_.parts, [&](const NamedAggregate& part) {
      return !GivesSet(part.aggregate) ||
             FindsCodes(*part.aggregate.arguments[0], question_, facts);
    });
  }

  const RollupServing& serving_;
  const StarQuestion& question_;
  const std::int64_t now_;
  ColumnRegistry& columns_;
  const double share_;
  const double scanned_rows_;

  std::optional<Offer> best_;
  std::optional<Mismatch> mismatch_;
  bool is_awaited_ = false;
  bool is_too_dear_ = false;
};

bool RollupServing::Serve(Query& query) {
  seen_by_earlier_calls_ = facts_seen_.size();
  return snapshot_ != nullptr && context_.rollups != nullptr &&
         ServeWithin(query.plan, query.columns);
}

bool RollupServing::ServeWithin(PlanPtr& plan, ColumnRegistry& columns) {
  bool is_served = !plan->inputs.empty();
  for (PlanPtr& input : plan->inputs) {
    is_served &= ServeWithin(input, columns);
  }
  return is_served || (NodeOf<AggregateNode>(*plan) != nullptr && ServeAggregate(plan, columns));
}

bool RollupServing::ServeAggregate(PlanPtr& step, ColumnRegistry& columns) {
  const auto is_stored = [&](const ScanNode& scan) {
    return snapshot_->TableWithId(scan.table->definition().id) == scan.table;
  };
  Conditions conditions;
  const ScanNode* largest = LargestScan(*step->inputs[0], conditions);
  if (largest == nullptr || !is_stored(*largest) ||
      std::ranges::count(std::span(facts_seen_).first(seen_by_earlier_calls_),
                         largest->table->definition().id) > 0) {
    return false;
  }
  RollupStore& store = context_.rollups->store();
  const bool is_forced = store.mode() != RollupMode::kNormal;
  const bool may_learn =
      !is_forced && store.budget_bytes() > 0 &&
      static_cast<double>(largest->table->row_count()) * ScannedShare(*largest, conditions) >=
          kLeastLearnedRows;
  const auto has_rollups = [&](const Plan& one) {
    const auto* scan = NodeOf<ScanNode>(one);
    return scan != nullptr && !scan->table->definition().is_resident() &&
           !store.Of(scan->table->definition().id).empty();
  };
  if (!is_forced && !may_learn && !AnyStep(*step, has_rollups)) {
    return false;
  }
  const auto refuse = [&](const Table& facts, std::string_view reason) {
    notes_.push_back({fmt::format("none serves {}, as {}", facts.definition().name, reason)});
    return false;
  };
  std::string obstacle;
  const std::optional<StarQuestion> question = StarQuestion::Of(*step, columns, obstacle);
  if (!question) {
    return seen_by_earlier_calls_ == 0 && refuse(*largest->table, "the query has " + obstacle);
  }
  const std::optional<std::int64_t> now = NowOf(*question);
  if (!now || !std::ranges::all_of(question->tables, is_stored, &StarTable::scan)) {
    return false;
  }
  const TableDefinition& facts = question->facts().definition();
  facts_seen_.push_back(facts.id);

  Choice choice(*this, *question, *now, columns);
  for (const RollupPtr& rollup : store.Of(facts.id)) {
    choice.Consider(rollup);
  }
  if (is_forced) {
    choice.Force();
  } else if (may_learn && purpose_ == Purpose::kRun) {
    choice.Teach();
  }
  if (!choice.best()) {
    return purpose_ == Purpose::kExplain && refuse(question->facts(), choice.WhyNone());
  }

  auto& [rollup, match, coverage, ends, cost] = *choice.best();
  std::vector<ScannedFacts> scanned;
  std::string rest;
  if (coverage.uncovered->row_count() > 0) {
    scanned.push_back({coverage.uncovered.get()});
    rest = ", with a scan of the rows that it does not cover";
  }
  if (ends && ends->row_count() > 0) {
    scanned.push_back({ends.get(), match.ends->condition});
    rest += rest.empty() ? ", with a scan of the ragged ends" : " and of the ragged ends";
  }
  if (purpose_ == Purpose::kExplain) {
    notes_.push_back(NoteOfServing(*rollup, facts.name + rest, *snapshot_));
  } else {
    rollup->NoteUse();
  }
  tables_.insert(tables_.end(), {coverage.rows, coverage.covered, coverage.uncovered, ends});
  rollup_rows_.push_back(coverage.rows.get());
  step = ServedPlan(*step, *question, std::move(match), *coverage.rows, scanned, columns);
  return question->others.empty();
}

}  // namespace orrery::planning
