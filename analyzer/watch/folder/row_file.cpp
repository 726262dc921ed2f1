#include "watch/folder/row_file.h"

#include <fcntl.h>
#include <fstream>

#include "base/descriptor.h"
#include "base/error.h"

namespace stepscope {

void write_bytes_at(const std::filesystem::path& file, std::span<const std::byte> bytes,
                    int64_t offset) {
  const Descriptor output(open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  errno = output.is_open() ? ENOSPC : errno;
  if (!output.is_open() ||
      pwrite(output.number(), bytes.data(), bytes.size(), offset) != std::ssize(bytes))
    throw Error(file, "cannot be written: " + errno_text(errno));
}

size_t size_of_row_file(const std::filesystem::path& file) {
  std::error_code failure;
  const uintmax_t bytes = std::filesystem::file_size(file, failure);
  if (failure == std::errc::no_such_file_or_directory) return 0;
  if (failure) throw Error(file, "cannot be read: " + failure.message());
  return bytes;
}

void note_damaged_rows(const std::filesystem::path& file, size_t rows, Quality& quality) {
  if (rows == 0) return;
  quality.add({"damaged-rows",
               file.string() + " is damaged, and the rows that cannot be are left out.",
               static_cast<int64_t>(rows), /*records_lost=*/true});
}

void read_first_bytes(const std::filesystem::path& file, std::span<std::byte> bytes) {
  std::ifstream input(file, std::ios::binary);
  if (!input.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes)))
    throw Error(file, "cannot be read: " + errno_text(errno));
}

}  // namespace stepscope
