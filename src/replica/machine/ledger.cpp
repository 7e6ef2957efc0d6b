#include "replica/machine/ledger.hpp"

#include <algorithm>

namespace perdure::replica {
namespace {

/// No session's key has its length.
constexpr std::string_view head_key = "head";

/// Past this, a client's oldest replies are forgotten, though it may not have them yet.
constexpr std::size_t max_kept_bytes = 2 * max_reply_bytes;

/// The kept replies follow it.
struct Session {
  std::uint64_t lifetime_ms = 0;
  /// 0 once it is closed.
  std::uint64_t ends_at_ms = 0;
  /// All updates before this one have been run, or never will be.
  std::uint64_t next = 0;
  std::uint64_t first_kept = 0;
  std::uint64_t kept_count = 0;
};

template <class T>
std::string_view chars_of_value(const T& value) {
  return chars_of(bytes_of(value));
}

Decoder record_of(const HashMap::Entry& entry) {
  return {bytes_of_text(entry.value()), "a client's session"};
}

Bytes take_replies(Decoder& replies, std::uint64_t count) {
  const Bytes start = replies.rest();
  for (; count != 0; --count) {
    replies.number();
    replies.text();
  }
  return start.first(start.size() - replies.rest().size());
}

}  // namespace

Ledger::Ledger(Heap& heap) : records_(heap.root<HashMap>(root_name)) {
  const std::optional<std::string> stored = records_.get(head_key);
  if (!stored) return;
  head_ = Decoder(bytes_of_text(*stored), root_name).value<Head>();
  if (head_.version != Head().version) {
    fail(ErrorCode::unsupported, "the root '{}' has version {}. Use a newer Perdure", root_name,
         head_.version);
  }
}

void Ledger::store_head() {
  records_.update(head_key, [&](HashMap::Entry& entry) {
    if (!entry.has_value()) return entry.assign(chars_of_value(head_));
    entry.overwrite(0, chars_of_value(head_));
  });
}

std::uint64_t Ledger::open_session(std::uint64_t lifetime_ms) {
  const std::uint64_t id = ++head_.last_session;
  records_.put(chars_of_value(id), chars_of_value(Session{lifetime_ms, head_.time_ms + lifetime_ms}));
  return id;
}

void Ledger::close_session(std::uint64_t session) {
  records_.update(chars_of_value(session), [&](HashMap::Entry& entry) {
    if (entry.has_value()) entry.overwrite(offsetof(Session, ends_at_ms), chars_of_value(std::uint64_t{0}));
  });
}

Ledger::Admission Ledger::admit(const RunHeader& run) {
  Admission admission = {Outcome::expired};
  records_.update(chars_of_value(run.session), [&](HashMap::Entry& entry) {
    if (!entry.has_value()) return;
    auto session = record_of(entry).value<Session>();
    if (session.ends_at_ms <= head_.time_ms) return;
    const std::uint64_t next = std::max(session.next, run.first_unanswered);
    if (run.first > next) {
      admission.outcome = Outcome::again;  // An earlier update is missing.
      return;
    }
    admission = {Outcome::done, std::min(next - run.first, run.count)};
    session.next = std::max(next, run.first + run.count);
    session.ends_at_ms = head_.time_ms + session.lifetime_ms;
    entry.overwrite(0, chars_of_value(session));
  });
  return admission;
}

void Ledger::record(const RunHeader& run, std::uint64_t repeated, Bytes new_replies, Encoder* first_replies) {
  records_.update(chars_of_value(run.session), [&](HashMap::Entry& entry) {
    Decoder kept = record_of(entry);
    auto session = kept.value<Session>();
    if (run.first_unanswered > session.first_kept) {
      const std::uint64_t answered = std::min(run.first_unanswered - session.first_kept, session.kept_count);
      take_replies(kept, answered);
      session.kept_count -= answered;
      session.first_kept = run.first_unanswered;
    }
    if (first_replies != nullptr && repeated != 0) {
      // A request that was long on its way may be older than these. Its client no longer waits for it.
      const std::uint64_t forgotten =
          std::min(session.first_kept - std::min(session.first_kept, run.first), repeated);
      for (std::uint64_t count = 0; count < forgotten; ++count) {
        first_replies->number(static_cast<std::uint64_t>(Outcome::expired));
        first_replies->text({});
      }
      Decoder wanted = kept;
      take_replies(wanted, run.first - std::min(run.first, session.first_kept));
      first_replies->raw(take_replies(wanted, repeated - forgotten));
    }
    session.kept_count += run.count - repeated;
    for (Decoder added(new_replies, "a reply"); kept.rest().size() + new_replies.size() > max_kept_bytes;) {
      take_replies(kept.is_at_end() ? added : kept, 1);
      new_replies = added.rest();
      ++session.first_kept;
      --session.kept_count;
    }
    const std::size_t size_bytes = sizeof session + kept.rest().size() + new_replies.size();
    if (kept.is_at_end() && size_bytes == entry.value().size()) {
      entry.overwrite(0, chars_of_value(session));
      entry.overwrite(sizeof session, chars_of(new_replies));
    } else {
      entry.assign({chars_of_value(session), chars_of(kept.rest()), chars_of(new_replies)});
    }
  });
}

void Ledger::sweep() {
  sweep_cursor_ = records_.update_some(sweep_cursor_, [&](HashMap::Entry& entry) {
    if (entry.key() != head_key && record_of(entry).value<Session>().ends_at_ms <= head_.time_ms)
      entry.erase();
  });
}

std::uint64_t Ledger::session_count() const {
  return records_.size() - (records_.contains(head_key) ? 1 : 0);
}

}  // namespace perdure::replica
