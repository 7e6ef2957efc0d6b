#include "cli/cluster/report.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "cli/support/output.hpp"
#include "cli/text/escape.hpp"

namespace perdure::cli {
namespace {

using MemberRow = replica::ClusterStatus::Row;

std::string text_of_id(replica::MemberId id) { return format_text("{:016x}", id); }

std::string_view role_of(const MemberRow& row) {
  constexpr std::array<std::string_view, 4> roles = {"waiting", "copying", "follower", "leader"};
  return row.problem.empty() ? roles.at(static_cast<std::size_t>(row.status.role)) : "unknown";
}

std::string note_on(const MemberRow& row) {
  const replica::MemberStatus& status = row.status;
  if (!row.problem.empty()) return escaped(row.problem);
  if (status.diverged_at != 0) return format_text("diverged at {}", status.diverged_at);
  if (status.role != replica::Role::copying || status.copy_bytes == 0) return "";
  return format_text("{} of {}", format_size(status.copied_bytes), format_size(status.copy_bytes));
}

JsonObject json_of_row(const MemberRow& row) {
  const replica::MemberStatus& status = row.status;
  JsonObject json = json_of_seat(row.seat);
  json.boolean("voter", row.seat.is_voter).text("role", role_of(row));
  if (!row.problem.empty()) return std::move(json.text("problem", row.problem));
  if (status.leader != 0) json.text("leader", text_of_id(status.leader));
  json.number("term", status.term)
      .number("applied", status.applied)
      .number("snapshot", status.snapshot)
      .number("entries_run", status.entries_run)
      .number("requests_run", status.requests_run)
      .number("requests_run_concurrently", status.requests_run_concurrently)
      .number("copies", status.copies)
      .number("copied_bytes", status.copied_bytes)
      .number("copy_bytes", status.copy_bytes)
      .number("compared_at", status.compared_at)
      .number("diverged_at", status.diverged_at);
  return json;
}

}  // namespace

std::string describe_seat(const replica::Seat& seat) {
  return format_text("member {} at {}", text_of_id(seat.id), escaped(seat.address));
}

JsonObject json_of_seat(const replica::Seat& seat) {
  JsonObject json;
  json.text("id", text_of_id(seat.id)).bytes("address", seat.address);
  return json;
}

void print_cluster(const replica::ClusterStatus& cluster) {
  print_line("cluster {}, service {}", cluster.cluster.empty() ? "not yet founded" : escaped(cluster.cluster),
             escaped(cluster.service));
  std::size_t address_columns = std::string_view("ADDRESS").size();
  for (const MemberRow& row : cluster.members) {
    address_columns = std::max(address_columns, escaped(row.seat.address).size());
  }
  const auto line = [&](std::string_view id, std::string_view address, const auto&... rest) {
    std::string text = format_text("{1:<16}  {2:<{0}}  {3:<8}  {4:<5}  {5:>4}  {6:>9}  {7}", address_columns,
                                   id, address, rest...);
    print_line("{}", text.erase(text.find_last_not_of(' ') + 1));
  };
  line("ID", "ADDRESS", "ROLE", "VOTES", "TERM", "APPLIED", "NOTE");
  for (const MemberRow& row : cluster.members) {
    const auto if_known = [&](std::uint64_t number) {
      return row.problem.empty() ? std::to_string(number) : "-";
    };
    line(row.seat.id == 0 ? "-" : text_of_id(row.seat.id), escaped(row.seat.address), role_of(row),
         row.seat.is_voter ? "yes" : "no", if_known(row.status.term), if_known(row.status.applied),
         note_on(row));
  }
}

JsonObject json_of_cluster(const replica::ClusterStatus& cluster) {
  std::vector<JsonObject> members;
  members.reserve(cluster.members.size());
  for (const MemberRow& row : cluster.members) members.push_back(json_of_row(row));
  JsonObject json;
  json.text("cluster", cluster.cluster).bytes("service", cluster.service);
  if (cluster.leader != 0) json.text("leader", text_of_id(cluster.leader));
  json.objects("members", members);
  return json;
}

bool warn_of_divergence(const replica::ClusterStatus& cluster) {
  flush_output();
  bool has_diverged = false;
  for (const MemberRow& row : cluster.members) {
    if (row.status.diverged_at == 0) continue;
    print_message(
        format_text("{} differed from the leader at position {}. Mend the service, then wipe the member and "
                    "start it again",
                    describe_seat(row.seat), row.status.diverged_at));
    has_diverged = true;
  }
  return has_diverged;
}

}  // namespace perdure::cli
