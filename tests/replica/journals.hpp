#pragma once

#include <perdure/map.hpp>
#include <perdure/replica.hpp>

#include <memory>
#include <stdexcept>
#include <string>

namespace perdure::testing {

/// A service of texts that only grow, in which any repeated, lost or reordered update shows.
///
/// The update `KEY+TEXT` appends, and replies with the new length. The read `KEY` gives the text. A key is
/// one byte. The update `KEY!` fails as a disk would, after it has made a change, and `KEY?` is refused.
class Journals : public replica::Service {
 public:
  [[nodiscard]] std::string_view name() const override { return "journals"; }
  void open(Heap& heap) override { texts_ = &heap.root<Map>("default"); }

  void update(const replica::Request& request, std::string& reply) override {
    const std::string_view key = request.bytes.substr(0, 1);
    if (request.bytes.at(1) == '?') throw std::invalid_argument("no questions, please");
    const std::string text = texts_->get(key).value_or("").append(request.bytes.substr(2));
    texts_->put(key, text);
    if (request.bytes[1] == '!' && is_fragile) throw Error(ErrorCode::io, "the service has broken");
    reply = std::to_string(text.size());
  }

  void read(const replica::Request& request, std::string& reply) override {
    reply = texts_->get(request.bytes).value_or("");
  }

  [[nodiscard]] replica::Commuting commuting() const override { return replica::Commuting::by_keys; }
  void footprint(std::string_view request, replica::Footprint& keys) const override {
    if (request.size() > 1) return keys.changes(request.substr(0, 1));
    keys.reads(request);
  }

  void digest(replica::Digest& contents) override {
    texts_->scan("", [&](std::string_view key, std::string_view text) {
      contents.add({key, text});
      return true;
    });
  }

  bool is_fragile = true;

 private:
  Map* texts_ = nullptr;
};

template <class Kind>
std::unique_ptr<replica::Service> make_service() {
  return std::make_unique<Kind>();
}

}  // namespace perdure::testing
