#include "heap/staging.hpp"

#include "log/segment.hpp"

namespace perdure::detail::staging {
namespace {

constexpr std::string_view prefix = "incoming.";

class StagingMedium final : public Medium {
 public:
  explicit StagingMedium(Medium& whole) : whole_(whole) {}

  [[nodiscard]] const std::string& path() const override { return whole_.path(); }
  [[nodiscard]] std::vector<std::string> list() const override {
    std::vector<std::string> names;
    for (const std::string& name : whole_.list()) {
      if (name.starts_with(prefix)) names.push_back(name.substr(prefix.size()));
    }
    return names;
  }
  std::unique_ptr<File> open(std::string_view name, Access access) override {
    return whole_.open(staged(name), access);
  }
  std::unique_ptr<File> open_or_create(std::string_view name) override {
    return whole_.open_or_create(staged(name));
  }
  void rename(std::string_view from, std::string_view to) override {
    whole_.rename(staged(from), staged(to));
  }
  void remove(std::string_view name) override { whole_.remove(staged(name)); }
  void sync_from(CallSite site) override { whole_.sync_from(site); }
  void sync_parent_from(CallSite site) override { whole_.sync_parent_from(site); }
  [[nodiscard]] Lines* lines() const override { return whole_.lines(); }
  [[nodiscard]] std::uint64_t tear_bytes() const override { return whole_.tear_bytes(); }

 private:
  static std::string staged(std::string_view name) { return std::string(prefix).append(name); }

  Medium& whole_;
};

}  // namespace

std::unique_ptr<Medium> open(Medium& directory) { return std::make_unique<StagingMedium>(directory); }

void settle(Medium& directory) {
  if (directory.open(mark_name, Access::read) != nullptr) {
    directory.sync();
    for (const std::string& name : directory.list()) {
      // A copy's log has only its first segment.
      if (log::Segment::number_of(name).value_or(0) > 1) directory.remove(name);
      if (name.starts_with(prefix) && name != mark_name) directory.rename(name, name.substr(prefix.size()));
    }
    directory.sync();
  }
  drop(directory);
}

void drop(Medium& directory) {
  for (const std::string& name : directory.list()) {
    if (name.starts_with(prefix)) directory.remove(name);
  }
}

}  // namespace perdure::detail::staging
