#include <nlohmann/json.hpp>

#include <type_traits>

#include "harness/report.hpp"

namespace perdure::bench {
namespace {

using Json = nlohmann::ordered_json;

Json to_object(const Facts& facts) {
  const auto convert = []<class Held>(const Held& held) {
    if constexpr (std::is_same_v<Held, std::monostate>) {
      return Json();
    } else {
      return Json(held);
    }
  };
  Json object = Json::object();
  for (const auto& [name, value] : facts) object[name] = std::visit(convert, value);
  return object;
}

}  // namespace

std::string Report::to_json() const {
  Json document;
  for (const auto& [name, facts] : facts_) document[name] = to_object(facts);
  document["tables"] = Json::object();
  for (const Table& table : tables_) {
    Json& rows = document["tables"][table.name] = Json::array();
    for (const Facts& row : table.rows) rows.push_back(to_object(row));
  }
  document["targets"] = Json::array();
  for (const Target& target : targets_) {
    document["targets"].push_back(
        {{"measure", target.measure},
         {"figure", target.figure},
         {target.bound == Target::Bound::at_least ? "at_least" : "at_most", target.limit},
         {"met", target.met()}});
  }
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace perdure::bench
