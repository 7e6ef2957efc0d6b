#include "crashtest/file_model.hpp"

#include <algorithm>
#include <set>

namespace perdure::crashtest {

void FileModel::write(std::size_t step, std::uint64_t offset, Bytes bytes) {
  if (offset + bytes.size() > size()) resize(step, offset + bytes.size());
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

void FileModel::zero(std::size_t step, std::uint64_t offset, std::uint64_t length) {
  if (offset >= size()) return;
  const std::uint64_t end = offset + std::min(length, size() - offset);
  for (const std::uint64_t start : known_sectors(align_down(offset, sector_bytes), end)) {
    Sector sector = cached_sector(start);
    std::fill(sector.data() + (std::max(offset, start) - start),
              sector.data() + (std::min(end, start + sector_bytes) - start), std::byte{0});
    store_sector(step, start, sector);
  }
}

void FileModel::resize(std::size_t step, std::uint64_t size_bytes) {
  if (size_bytes == size()) return;
  if (size_bytes < size()) zero(step, size_bytes, size() - size_bytes);
  sizes_.steps.push_back(step);
  sizes_.values.push_back(size_bytes);
}

void FileModel::assign(std::size_t step, const sim::FileSnapshot& content) {
  resize(step, content.size_bytes);
  std::map<std::uint64_t, Sector> wanted;
  for (const std::uint64_t start : known_sectors(0, size())) wanted[start] = {};
  for (const auto& [offset, bytes] : content.extents) {
    for (std::size_t at = 0; at < bytes.size(); at += sector_bytes) {
      std::copy_n(&bytes[at], std::min(sector_bytes, bytes.size() - at), wanted[offset + at].data());
    }
  }
  for (const auto& [start, sector] : wanted) {
    if (sector != cached_sector(start)) store_sector(step, start, sector);
  }
}

void FileModel::sync() {
  for (const auto& [start, sector] : unsynced_) {
    if (sector.is_stranded) continue;
    if (is_all_zero(sector.values.back())) {
      durable_.erase(start);
    } else {
      durable_[start] = sector.values.back();
    }
  }
  std::erase_if(unsynced_, [](const auto& entry) { return !entry.second.is_stranded; });
  durable_size_ = size();
  sizes_ = {};
}

void FileModel::fail_sync() {
  for (auto& [start, sector] : unsynced_) sector.is_stranded = true;
}

void FileModel::list_choices(ChoiceList& choices) const {
  if (!sizes_.steps.empty()) choices.add_to_new_group(sizes_.steps);
  for (const auto& [start, sector] : unsynced_) {
    if (start == unsynced_.begin()->first) {
      choices.add_to_new_group(sector.steps);
    } else {
      choices.add_to_last_group(sector.steps);
    }
  }
}

/// `pick(newest)` gives the option for each choice, in the order of `list_choices`.
template <class Pick>
sim::FileSnapshot FileModel::assemble(Pick pick) const {
  const std::size_t size_option = sizes_.values.empty() ? 0 : pick(sizes_.values.size());
  sim::FileSnapshot file{size_option == 0 ? durable_size_ : sizes_.values.at(size_option - 1), {}};
  auto durable = durable_.begin();
  for (const auto& [start, sector] : unsynced_) {
    const std::size_t option = pick(sector.values.size());
    if (option == 0) continue;
    for (; durable != durable_.end() && durable->first <= start; ++durable) {
      if (durable->first != start) file.append_sector(durable->first, durable->second);
    }
    file.append_sector(start, sector.values.at(option - 1));
  }
  for (; durable != durable_.end(); ++durable) file.append_sector(durable->first, durable->second);
  return file;
}

sim::FileSnapshot FileModel::after_cut(SelectionReader& selection) const {
  return assemble([&](std::size_t /*newest*/) { return selection.next(); });
}

sim::FileSnapshot FileModel::cached() const {
  return assemble([](std::size_t newest) { return newest; });
}

std::uint64_t FileModel::size() const { return sizes_.values.empty() ? durable_size_ : sizes_.values.back(); }

const FileModel::Sector& FileModel::cached_sector(std::uint64_t offset) const {
  static constexpr Sector zeros{};
  if (const auto found = unsynced_.find(offset); found != unsynced_.end()) return found->second.values.back();
  const auto found = durable_.find(offset);
  return found == durable_.end() ? zeros : found->second;
}

std::vector<std::uint64_t> FileModel::known_sectors(std::uint64_t start, std::uint64_t end) const {
  std::set<std::uint64_t> offsets;
  const auto collect = [&](const auto& sectors) {
    for (auto each = sectors.lower_bound(start); each != sectors.end() && each->first < end; ++each) {
      offsets.insert(each->first);
    }
  };
  collect(durable_);
  collect(unsynced_);
  return {offsets.begin(), offsets.end()};
}

void FileModel::store_sector(std::size_t step, std::uint64_t offset, const Sector& content) {
  if (content != cached_sector(offset)) {
    UnsyncedSector& sector = unsynced_[offset];
    sector.steps.push_back(step);
    sector.values.push_back(content);
  }
  // Writing the same bytes again is how recovery rescues a stranded sector.
  if (const auto found = unsynced_.find(offset); found != unsynced_.end()) found->second.is_stranded = false;
}

}  // namespace perdure::crashtest
