#include "crashtest/directory_model.hpp"

#include <algorithm>
#include <utility>

namespace perdure::crashtest {

using Kind = sim::Operation::Kind;

DirectoryModel::DirectoryModel(const sim::DirectorySnapshot& initial) : exists_durably_(initial.has_value()) {
  if (!initial) return;
  for (const auto& [name, content] : *initial) {
    const auto file = std::make_shared<FileModel>();
    file->assign(0, content);
    file->sync();
    durable_names_[name] = cached_names_[name] = file;
  }
}

void DirectoryModel::apply(std::size_t step, const sim::Operation& operation) {
  switch (operation.kind) {
    case Kind::observe:
      observe(step, operation.found);
      break;
    case Kind::make_directory:
      unsynced_creation_ = step;
      break;
    case Kind::open:
      if (const auto found = cached_names_.find(operation.name); found != cached_names_.end()) {
        handles_[operation.handle] = found->second;
      }
      break;
    case Kind::create:
      handles_[operation.handle] = create(step, operation.name);
      break;
    case Kind::rename:
    case Kind::remove:
      rename_or_remove(step, operation.name, operation.new_name);
      break;
    case Kind::sync_directory:
      durable_names_ = cached_names_;
      name_changes_.clear();
      break;
    case Kind::sync_parent:
      exists_durably_ = true;
      unsynced_creation_.reset();
      break;
    case Kind::fence:
      for (FileModel* file : reachable_files()) file->fence(operation.thread);
      break;
    case Kind::declared_write:
    case Kind::first_section:
      break;
    default:
      apply_to_file(step, operation);
  }
}

void DirectoryModel::apply_to_file(std::size_t step, const sim::Operation& operation) {
  const FilePointer file = handles_[operation.handle].lock();
  if (file) file->apply(step, operation);  // Else its removal is durable.
}

// A process that is killed in the middle of an operation does not record it. The next one sees its effect,
// which counts as one more unsynced change.
void DirectoryModel::observe(std::size_t step, const sim::DirectorySnapshot& found) {
  if (!found) {
    *this = DirectoryModel(std::nullopt);
    return;
  }
  if (!exists_durably_ && !unsynced_creation_) unsynced_creation_ = step;
  for (const auto& [name, file] : Names(cached_names_)) {
    if (found->contains(name)) continue;
    const sim::FileSnapshot content = file->cached();
    const auto renamed = std::ranges::find_if(*found, [&](const auto& entry) {
      const auto known = cached_names_.find(entry.first);
      return entry.second == content && (known == cached_names_.end() || known->second->cached() != content);
    });
    rename_or_remove(step, name, renamed == found->end() ? "" : renamed->first);
  }
  for (const auto& [name, content] : *found) {
    (cached_names_.contains(name) ? cached_names_[name] : create(step, name))->assign(step, content);
  }
}

DirectoryModel::FilePointer DirectoryModel::create(std::size_t step, const std::string& name) {
  auto file = std::make_shared<FileModel>();
  rename_or_remove(step, name, "");
  change_name({step, file, "", name});
  return file;
}

void DirectoryModel::rename_or_remove(std::size_t step, const std::string& from, const std::string& to) {
  const auto found = cached_names_.find(from);
  if (found != cached_names_.end()) change_name({step, found->second, from, to});
}

void DirectoryModel::change_name(NameChange change) {
  change.apply_to(cached_names_);
  name_changes_.push_back(std::move(change));
}

// A change cannot last without the earlier ones that freed its name or gave it its file.
void DirectoryModel::NameChange::apply_to(Names& names) const {
  if (from.empty()) {
    names.emplace(to, file);
    return;
  }
  const auto source = names.find(from);
  if (source == names.end() || source->second != file) return;
  names.erase(source);
  if (!to.empty()) names[to] = file;
}

std::vector<FileModel*> DirectoryModel::reachable_files() const {
  std::vector<FileModel*> files;
  files.reserve(durable_names_.size() + name_changes_.size());
  for (const auto& [name, file] : durable_names_) files.push_back(file.get());
  for (const NameChange& change : name_changes_) {
    if (change.from.empty()) files.push_back(change.file.get());
  }
  return files;
}

void DirectoryModel::list_choices(ChoiceList& choices) const {
  if (unsynced_creation_) choices.add_alone({*unsynced_creation_});
  for (const NameChange& change : name_changes_) choices.add_alone({change.step});
  for (const FileModel* file : reachable_files()) file->list_choices(choices);
}

sim::DirectorySnapshot DirectoryModel::after_cut(SelectionReader& selection) const {
  const bool exists = unsynced_creation_ ? selection.next() != 0 : exists_durably_;
  Names names = durable_names_;
  for (const NameChange& change : name_changes_) {
    if (selection.next() != 0) change.apply_to(names);
  }
  std::map<const FileModel*, sim::FileSnapshot> contents;
  for (const FileModel* file : reachable_files()) contents[file] = file->after_cut(selection);
  if (!exists) return std::nullopt;
  sim::DirectorySnapshot directory(std::in_place);
  for (const auto& [name, file] : names) directory->emplace(name, std::move(contents[file.get()]));
  return directory;
}

}  // namespace perdure::crashtest
