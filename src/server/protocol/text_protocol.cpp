#include "server/protocol/text_protocol.hpp"

#include "server/protocol/meta_commands.hpp"
#include "server/protocol/text_admin.hpp"
#include "server/protocol/text_request.hpp"
#include "server/protocol/text_updates.hpp"

namespace perdure::server::protocol {
namespace {

struct TextCommand {
  std::string_view name;
  std::size_t min_arguments;
  std::size_t max_arguments;
  void (*serve)(TextRequest&);
};

constexpr std::size_t any_number = TextRequest::max_arguments;

/// The busiest come first.
constexpr TextCommand text_commands[] = {
    {"set", 4, 5, [](TextRequest& request) { serve_storage(request, StoreMode::set); }},
    {"mg", 1, any_number, serve_meta_get},
    {"ms", 1, any_number, serve_meta_set},
    {"md", 1, any_number, serve_meta_delete},
    {"ma", 1, any_number, serve_meta_arithmetic},
    {"mn", 0, any_number, [](TextRequest& request) { request.reply("MN\r\n"); }},
    {"delete", 1, 3, serve_delete},
    {"add", 4, 5, [](TextRequest& request) { serve_storage(request, StoreMode::add); }},
    {"cas", 5, 6, [](TextRequest& request) { serve_storage(request, StoreMode::cas); }},
    {"incr", 2, 3, [](TextRequest& request) { serve_arithmetic(request, true); }},
    {"decr", 2, 3, [](TextRequest& request) { serve_arithmetic(request, false); }},
    {"touch", 2, 3, serve_touch},
    {"replace", 4, 5, [](TextRequest& request) { serve_storage(request, StoreMode::replace); }},
    {"append", 4, 5, [](TextRequest& request) { serve_storage(request, StoreMode::append); }},
    {"prepend", 4, 5, [](TextRequest& request) { serve_storage(request, StoreMode::prepend); }},
    {"me", 0, any_number, serve_meta_debug},
    {"version", 0, any_number, serve_version},
    {"quit", 0, any_number, [](TextRequest& request) { request.turn().close_silently(); }},
    {"flush_all", 0, 2, serve_flush_all},
    {"verbosity", 1, 2, serve_verbosity},
    {"cache_memlimit", 1, 2, serve_cache_memlimit},
    {"shutdown", 0, any_number, serve_shutdown},
    {"slabs", 2, any_number, serve_slabs},
    {"lru", 1, any_number, serve_lru},
    {"watch", 0, any_number,
     [](TextRequest& request) { request.reply("CLIENT_ERROR watch commands not allowed\r\n"); }},
};

void serve_command(std::string_view name, TextRequest& request, std::optional<Dump>& dump) {
  for (const TextCommand& command : text_commands) {
    if (command.name != name) continue;
    if (request.size() < command.min_arguments || request.size() > command.max_arguments) break;
    return command.serve(request);
  }
  if (name == "stats") return serve_stats(request, dump);
  if (name == "lru_crawler" && request.size() <= 2) return serve_lru_crawler(request, dump);
  request.reply(unknown_command);
}

/// Looks only at the first bytes, so the answer is the same however much more of a long line is here.
bool starts_retrieval(std::string_view line) {
  constexpr std::size_t name_window_bytes = 105;
  std::string_view start = line.substr(0, name_window_bytes);
  return Retrieval::named(take_word(start)) && !start.empty();
}

}  // namespace

void TextProtocol::serve(Turn& turn) {
  if (retrieval_) {
    if (!retrieval_->resume(turn)) retrieval_.reset();
    return;
  }
  if (!dump_) {
    const std::string_view window = turn.input.substr(0, max_whole_retrieval_bytes);
    const std::size_t newline = window.find('\n', scanned_bytes_);
    const std::string_view line = window.substr(0, newline);
    scanned_bytes_ = 0;
    if (line.size() >= max_line_bytes && !starts_retrieval(line)) return turn.close_silently();
    if (newline == std::string_view::npos) return serve_unfinished_line(turn, line);
    turn.request_bytes = newline + 1;
    serve_line(turn, content_of(line));
  }
  if (dump_ && !dump_->resume(turn)) dump_.reset();
}

void TextProtocol::save(Encoder& fields) const {
  fields.number(retrieval_ ? 1 : 0);
  if (retrieval_) retrieval_->save(fields);
  fields.number(dump_ ? 1 : 0);
  if (dump_) dump_->save(fields);
}

void TextProtocol::restore(Decoder& fields) {
  if (fields.number() != 0) retrieval_ = Retrieval::restore(fields);
  if (fields.number() != 0) dump_ = Dump::restore(fields);
}

void TextProtocol::serve_line(Turn& turn, std::string_view line) {
  const std::string_view name = take_word(line);
  if (std::optional<Retrieval> retrieval = Retrieval::named(name)) {
    if (retrieval->start(turn, line)) retrieval_ = retrieval;
    return;
  }
  TextRequest request(turn, line);
  serve_command(name, request, dump_);
}

void TextProtocol::serve_unfinished_line(Turn& turn, std::string_view start) {
  if (start.size() < max_whole_retrieval_bytes) {
    scanned_bytes_ = start.size();
    return turn.await(start.size() + 1);
  }
  retrieval_ = Retrieval::named(take_word(start));
  retrieval_->start_stream(turn, start);
}

}  // namespace perdure::server::protocol
