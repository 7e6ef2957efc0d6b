#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "crashtest/file_model.hpp"
#include "medium/sim/trace.hpp"

namespace perdure::crashtest {

/// What is durable of one directory, and what may be: rule 3 of medium/medium.hpp, over its files' models.
class DirectoryModel {
 public:
  /// Takes all of `initial` as durable.
  explicit DirectoryModel(const sim::DirectorySnapshot& initial);

  void apply(std::size_t step, const sim::Operation& operation);

  void list_choices(ChoiceList& choices) const;
  [[nodiscard]] sim::DirectorySnapshot after_cut(SelectionReader& selection) const;

 private:
  using FilePointer = std::shared_ptr<FileModel>;
  using Names = std::map<std::string, FilePointer>;

  /// A creation has no `from`, and a removal no `to`.
  struct NameChange {
    std::size_t step = 0;
    FilePointer file;
    std::string from;
    std::string to;

    void apply_to(Names& names) const;
  };

  void observe(std::size_t step, const sim::DirectorySnapshot& found);
  void change_name(NameChange change);
  FilePointer create(std::size_t step, const std::string& name);
  void rename_or_remove(std::size_t step, const std::string& from, const std::string& to);
  void apply_to_file(std::size_t step, const sim::Operation& operation);
  /// Those that a power cut can leave a name for, in a fixed order.
  [[nodiscard]] std::vector<FileModel*> reachable_files() const;

  bool exists_durably_ = false;
  std::optional<std::size_t> unsynced_creation_;
  Names durable_names_;
  Names cached_names_;
  std::vector<NameChange> name_changes_;
  std::map<std::uint64_t, std::weak_ptr<FileModel>> handles_;
};

}  // namespace perdure::crashtest
