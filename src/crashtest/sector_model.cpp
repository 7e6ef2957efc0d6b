#include "crashtest/sector_model.hpp"

#include <algorithm>

namespace perdure::crashtest {

void SectorModel::write(std::size_t step, std::uint64_t offset, Bytes bytes) {
  while (!bytes.empty()) {
    const std::uint64_t start = align_down(offset, sector_bytes);
    const std::size_t count = std::min<std::uint64_t>(bytes.size(), start + sector_bytes - offset);
    Sector sector = cached_sector(start);
    std::ranges::copy(bytes.first(count), sector.data() + (offset - start));
    store_sector(step, start, sector);
    offset += count;
    bytes = bytes.subspan(count);
  }
}

void SectorModel::resize(std::size_t step, std::uint64_t size_bytes) {
  if (size_bytes == size()) return;
  sizes_.steps.push_back(step);
  sizes_.values.push_back(size_bytes);
}

void SectorModel::settle(std::uint64_t offset, Bytes bytes) {
  const std::uint64_t start = align_down(offset, sector_bytes);
  std::ranges::copy(bytes, &durable_[start][offset - start]);
  if (const auto found = unsynced_.find(start); found != unsynced_.end()) {
    for (Sector& version : found->second.values) std::ranges::copy(bytes, &version[offset - start]);
  }
}

void SectorModel::sync() {
  for (const auto& [start, sector] : unsynced_) {
    if (sector.is_stranded) continue;
    if (is_all_zero(sector.values.back())) {
      durable_.erase(start);
    } else {
      durable_[start] = sector.values.back();
    }
  }
  std::erase_if(unsynced_, [](const auto& entry) { return !entry.second.is_stranded; });
  sync_size();
}

void SectorModel::sync_size() {
  durable_size_ = size();
  sizes_ = {};
}

void SectorModel::fail_sync() {
  for (auto& [start, sector] : unsynced_) sector.is_stranded = true;
}

void SectorModel::list_choices(ChoiceList& choices) const {
  if (!sizes_.steps.empty()) choices.add_alone(sizes_.steps);
  choices.start_group();
  for (const auto& [start, sector] : unsynced_) choices.add(sector.steps);
}

SectorModel::Content SectorModel::after_cut(Pick pick) const {
  const std::size_t size_option = sizes_.values.empty() ? 0 : pick(sizes_.values.size());
  Content content{size_option == 0 ? durable_size_ : sizes_.values.at(size_option - 1), {}};
  auto durable = durable_.begin();
  for (const auto& [start, sector] : unsynced_) {
    const std::size_t option = pick(sector.values.size());
    if (option == 0) continue;
    for (; durable != durable_.end() && durable->first <= start; ++durable) {
      if (durable->first != start) content.sectors.emplace_back(durable->first, &durable->second);
    }
    content.sectors.emplace_back(start, &sector.values.at(option - 1));
  }
  for (; durable != durable_.end(); ++durable) content.sectors.emplace_back(durable->first, &durable->second);
  return content;
}

std::uint64_t SectorModel::size() const {
  return sizes_.values.empty() ? durable_size_ : sizes_.values.back();
}

const SectorModel::Sector& SectorModel::cached_sector(std::uint64_t offset) const {
  static constexpr Sector zeros{};
  if (const auto found = unsynced_.find(offset); found != unsynced_.end()) return found->second.values.back();
  const auto found = durable_.find(offset);
  return found == durable_.end() ? zeros : found->second;
}

std::set<std::uint64_t> SectorModel::known_sectors(std::uint64_t start, std::uint64_t end) const {
  std::set<std::uint64_t> offsets;
  const auto collect = [&](const auto& sectors) {
    for (auto each = sectors.lower_bound(start); each != sectors.end() && each->first < end; ++each) {
      offsets.insert(each->first);
    }
  };
  collect(durable_);
  collect(unsynced_);
  return offsets;
}

void SectorModel::store_sector(std::size_t step, std::uint64_t offset, const Sector& content) {
  if (content != cached_sector(offset)) {
    UnsyncedSector& sector = unsynced_[offset];
    sector.steps.push_back(step);
    sector.values.push_back(content);
  }
  // Writing the same bytes again is how recovery rescues a stranded sector.
  if (const auto found = unsynced_.find(offset); found != unsynced_.end()) found->second.is_stranded = false;
}

}  // namespace perdure::crashtest
