#include "replica/member/identity.hpp"

#include "base/checksum.hpp"
#include "heap/directory.hpp"
#include "medium/file_header.hpp"
#include "replica/wire/addresses.hpp"
#include "replica/wire/questions.hpp"

namespace perdure::replica {
namespace {

constexpr std::string_view identity_name = detail::HeapDirectory::member_name;
constexpr std::string_view unfinished_identity_name = "member.new";
constexpr Magic identity_magic = {'P', 'D', 'M', 'E', 'M', 'B', 'E', 'R'};

/// Of the fields that follow the header.
struct IdentityBody {
  std::uint64_t size_bytes;
  std::uint64_t checksum;
};

}  // namespace

std::optional<Identity> Identity::load(Medium& directory) {
  const std::unique_ptr<File> file = directory.open(identity_name, Access::read);
  if (!file) return std::nullopt;
  const FileHeader header = read_file_header(*file, identity_magic, std::nullopt, Access::write);
  const auto body = header.body_as<IdentityBody>();
  std::vector<std::byte> fields(std::min<std::uint64_t>(body.size_bytes, max_control_bytes));
  if (file->read(sizeof header, fields) != body.size_bytes || checksum(fields) != body.checksum) {
    fail_damaged(file->path(), "it fails its checksum");
  }
  Decoder in(fields, file->path());
  Identity identity = {.id = in.word(), .cluster = header.owner};
  identity.service = in.text();
  identity.address = decode_address(in);
  identity.founders = decode_seats(in);
  identity.has_log = in.number_up_to(1) == 1;
  return identity;
}

void Identity::store(Medium& directory) const {
  Encoder fields;
  fields.word(id);
  fields.text(service);
  fields.text(address);
  encode(founders, fields);
  fields.number(has_log ? 1 : 0);
  directory.remove(unfinished_identity_name);
  const std::unique_ptr<File> file = directory.open_or_create(unfinished_identity_name);
  write_file_header(*file, identity_magic, cluster,
                    bytes_of(IdentityBody{fields.bytes().size(), checksum(fields.bytes())}));
  file->write(sizeof(FileHeader), fields.bytes());
  file->sync();
  directory.rename(unfinished_identity_name, identity_name);
  directory.sync();
}

}  // namespace perdure::replica
