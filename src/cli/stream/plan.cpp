#include <array>

#include "base/error.hpp"
#include "cli/stream/checkpoint_model.hpp"
#include "cli/stream/commands.hpp"
#include "cli/stream/quantity.hpp"
#include "cli/support/json.hpp"
#include "cli/support/output.hpp"

namespace perdure::cli {
namespace {

namespace model = checkpoint_model;
using model::Inputs;

struct PlanInput {
  std::string_view option;
  std::string_view json_name;
  double Inputs::* field;
  Quantity quantity;
  std::string_view help;
  bool may_be_zero = false;
};

// clang-format off
constexpr std::array<PlanInput, 20> plan_inputs = {{
    {"--processors", "processors", &Inputs::processors, Quantity::count, "How many processors run"},
    {"--mtbf", "mtbf_s", &Inputs::mtbf_s, Quantity::time, "The mean time between failures of one"},
    {"--compute-time", "compute_s", &Inputs::compute_s, Quantity::time, "The run without checkpoints"},
    {"--run-time", "run_s", &Inputs::run_s, Quantity::time, "The run with checkpoints"},
    {"--interval", "interval_s", &Inputs::interval_s, Quantity::time, "The time between checkpoints"},
    {"--destage-time", "destage_s", &Inputs::destage_s, Quantity::time, "The longest that data stays staged"},
    {"--replicas", "replicas", &Inputs::replicas, Quantity::count, "Copies of the stage, with the local one"},
    {"--size", "checkpoint_bytes", &Inputs::checkpoint_bytes, Quantity::size, "A processor's checkpoint"},
    {"--medium-bandwidth", "medium_bytes_per_s", &Inputs::medium_bytes_per_s, Quantity::bandwidth,
     "A processor's, to the medium"},
    {"--dram-bandwidth", "dram_bytes_per_s", &Inputs::dram_bytes_per_s, Quantity::bandwidth,
     "A processor's, to its stage"},
    {"--network-bandwidth", "network_bytes_per_s", &Inputs::network_bytes_per_s, Quantity::bandwidth,
     "A processor's, to its buddies"},
    {"--core-power", "core_w", &Inputs::core_w, Quantity::power, "What a processor draws"},
    {"--dram-energy", "dram_j_per_bit", &Inputs::dram_j_per_bit, Quantity::energy_per_bit,
     "To write a bit to DRAM", true},
    {"--switch-energy", "switch_j_per_bit", &Inputs::switch_j_per_bit, Quantity::energy_per_bit,
     "To pass a bit through a switch", true},
    {"--link-energy", "link_j_per_bit", &Inputs::link_j_per_bit, Quantity::energy_per_bit,
     "To send a bit over a link", true},
    {"--switches", "switches", &Inputs::switches, Quantity::count, "How many lie between buddies", true},
    {"--global-time", "global_checkpoint_s", &Inputs::global_checkpoint_s, Quantity::time,
     "What a global checkpoint takes"},
    {"--local-recovery", "local_recovery_s", &Inputs::local_recovery_s, Quantity::time,
     "A restart from a local checkpoint", true},
    {"--global-recovery", "global_recovery_s", &Inputs::global_recovery_s, Quantity::time,
     "A restart from a global checkpoint", true},
    {"--global-failures", "global_failure_share", &Inputs::global_failure_share, Quantity::share,
     "The failures that only a global checkpoint survives", true},
}};
// clang-format on

std::string as_time(double seconds) { return format_quantity(seconds, Quantity::time); }
std::string as_size(double size_bytes) { return format_quantity(size_bytes, Quantity::size); }
std::string as_chance(double chance) {
  return chance < 1e-3 ? format_text("{:.3g}", chance) : format_text("{:.8f}", chance);
}

void print_row(std::string_view label, std::string_view value) { print_line("  {:<38}{}", label, value); }

class StreamPlan final : public Command {
 public:
  void declare(Arguments& arguments) override {
    for (const PlanInput& input : plan_inputs) {
      arguments.option(
          input.option, placeholder_of(input.quantity),
          [this, &input](const std::string& text) {
            inputs_.*input.field = parse_quantity(text, input.quantity, input.may_be_zero, input.option);
          },
          format_text("{} (default: {})", input.help, format_quantity(inputs_.*input.field, input.quantity)));
    }
    arguments.option(
        "--stage", "SIZE",
        [this](const std::string& text) {
          stage_bytes_ = parse_quantity(text, Quantity::size, true, "--stage");
        },
        "How much of a checkpoint is staged (default: the best split)");
    arguments.flag("--json", json_, "Report as JSON");
  }

  Exit run() override {
    if (inputs_.replicas > inputs_.processors) {
      fail(ErrorCode::invalid_argument, "--replicas cannot be above --processors");
    }
    if (stage_bytes_ > inputs_.checkpoint_bytes)
      fail(ErrorCode::invalid_argument, "--stage cannot be above --size");
    staged_bytes_ = stage_bytes_.value_or(model::best_staged_bytes(inputs_));
    local_s_ = model::checkpoint_s(inputs_, staged_bytes_);
    schedule_ = model::best_schedule(inputs_, local_s_);
    json_ ? print_as_json() : print_as_text();
    return schedule_ ? Exit::success : Exit::negative;
  }

 private:
  void print_as_text() const {
    print_line("A model, not a measurement. 'perdure stream plan --help' lists its inputs.");
    print_line("\nChance of failure, on {:.0f} processors that each fail once in {}", inputs_.processors,
               as_time(inputs_.mtbf_s));
    print_row(format_text("a run of {} without checkpoints", as_time(inputs_.compute_s)),
              as_chance(model::free_run_failure(inputs_)));
    const auto print_loss = [&](double replicas) {
      print_row(format_text("staged data lost in {}, {}", as_time(inputs_.run_s),
                            count_of(static_cast<std::uint64_t>(replicas), "replica")),
                as_chance(model::staged_data_loss(inputs_, replicas)));
    };
    print_loss(1);
    if (inputs_.replicas > 1) print_loss(inputs_.replicas);

    print_line("\nA checkpoint of {} on each processor", as_size(inputs_.checkpoint_bytes));
    print_row("best to stage", as_size(model::best_staged_bytes(inputs_)));
    print_row("most to stage at no cost in energy", as_size(model::break_even_bytes(inputs_)));
    print_row("time with nothing staged", as_time(model::checkpoint_s(inputs_, 0)));
    print_row(format_text("time with {} staged", as_size(staged_bytes_)), as_time(local_s_));
    print_row("energy that this saves",
              format_text("{:.3g}J", model::saved_energy_j(inputs_, staged_bytes_)));
    print_row("energy that this adds", format_text("{:.3g}J", model::extra_energy_j(inputs_, staged_bytes_)));

    print_line("\nThe best schedule for {} of computing", as_time(inputs_.compute_s));
    if (!schedule_) return print_line("  there is none: failures undo work faster than it is done");
    print_row("interval", as_time(schedule_->interval_s));
    print_row("global checkpoints",
              format_text("{}, or one in {:.0f}", format_quantity(schedule_->global_share, Quantity::share),
                          1 / schedule_->global_share));
    print_row("expected length of the run", as_time(model::total_s(inputs_, local_s_, *schedule_)));
  }

  void print_as_json() const {
    JsonObject inputs;
    for (const PlanInput& input : plan_inputs) inputs.real(input.json_name, inputs_.*input.field);
    JsonObject report;
    report.object("inputs", inputs)
        .object("failure", JsonObject()
                               .real("free_run", model::free_run_failure(inputs_))
                               .real("one_replica", model::staged_data_loss(inputs_, 1))
                               .real("all_replicas", model::staged_data_loss(inputs_, inputs_.replicas)))
        .object("checkpoint", JsonObject()
                                  .real("best_staged_bytes", model::best_staged_bytes(inputs_))
                                  .real("break_even_bytes", model::break_even_bytes(inputs_))
                                  .real("staged_bytes", staged_bytes_)
                                  .real("unstaged_s", model::checkpoint_s(inputs_, 0))
                                  .real("staged_s", local_s_)
                                  .real("saved_energy_j", model::saved_energy_j(inputs_, staged_bytes_))
                                  .real("extra_energy_j", model::extra_energy_j(inputs_, staged_bytes_)));
    if (schedule_) {
      report.object("schedule", JsonObject()
                                    .real("interval_s", schedule_->interval_s)
                                    .real("global_share", schedule_->global_share)
                                    .real("total_s", model::total_s(inputs_, local_s_, *schedule_)));
    }
    report.print();
  }

  Inputs inputs_;
  std::optional<double> stage_bytes_;
  bool json_ = false;
  double staged_bytes_ = 0;
  double local_s_ = 0;
  std::optional<model::Schedule> schedule_;
};

}  // namespace

const CommandEntry stream_plan_command = {
    "plan", "Model the failures, energy and best interval of checkpoints", make_command<StreamPlan>};

}  // namespace perdure::cli
