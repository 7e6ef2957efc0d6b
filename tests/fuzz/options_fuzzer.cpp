// Parses the input as an option string. It must be refused as a bad argument, or give options that are
// within their documented limits and that can be spelled and parsed again.

#include <perdure/error.hpp>

#include <string>

#include "base/format.hpp"
#include "base/options.hpp"
#include "fuzz/support/input.hpp"

namespace perdure::fuzz {
namespace {

using namespace std::chrono_literals;

std::string spell(const Options& options) {
  return format_text(
      "engine={},medium={},tracker={},epoch={},max_size={},address={:#x},granularity={},recovery={},"
      "durability={},fold_at={},lock_wait={}us,readonly={},create={},verify_writes={},huge_pages={},"
      "network_fs={},write_back={},non_temporal={},domain={},fence_delay={}ns,prefault={}",
      name_of(options.engine.value_or(Options::Engine::checkpoint)), name_of(options.medium),
      name_of(options.tracker), options.epoch ? format_text("{}us", options.epoch->count()) : "manual",
      options.max_size_bytes, options.address,
      options.granularity == Options::Granularity::line ? "line" : "word",
      options.recovery == Options::Recovery::lazy ? "lazy" : "eager",
      options.durability == Options::Durability::full ? "full" : "none", options.fold_at_bytes,
      options.lock_wait.count(), options.readonly, options.create, options.verify_writes, options.huge_pages,
      options.network_fs, name_of(options.write_back), options.non_temporal, name_of(options.domain),
      options.fence_delay.count(), options.prefault_bytes);
}

void run(std::string_view text) {
  Options options;
  try {
    options = Options::parse(text);
  } catch (const Error& error) {
    return require(error.code() == ErrorCode::invalid_argument, error.what());
  }
  require(!options.epoch || (*options.epoch >= 100us && *options.epoch <= 8760h), "epoch is in range");
  require(options.lock_wait >= 0us && options.lock_wait <= 8760h, "lock_wait is in range");
  require(
      options.max_size_bytes == 0 || (options.max_size_bytes >= 8 * mib && options.max_size_bytes <= 2 * tib),
      "max_size is in range");
  require(options.fence_delay >= 0ns && options.fence_delay <= 1ms, "fence_delay is in range");
  require(options.address % gib == 0 && options.address >> 48 == 0, "address is in range");
  const std::string spelled = spell(options);
  require(spell(Options::parse(spelled)) == spelled, "options survive being spelled out");
}

}  // namespace
}  // namespace perdure::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  perdure::fuzz::run({reinterpret_cast<const char*>(data), size});
  return 0;
}
