#include "runtime_shim/inputs/npz.h"

#include <minizip/unzip.h>

#include <memory>

#include "base/error.h"
#include "base/units.h"
#include "runtime_shim/inputs/npy.h"

namespace stepscope::runtime {

std::map<std::string, std::string> read_npz(const std::filesystem::path& file,
                                            const std::function<bool(const std::string&)>& wanted) {
  const auto require = [&](bool sound) {
    if (!sound) throw Error(file, "the .npz archive is damaged or cut short");
  };
  const std::unique_ptr<void, int (*)(unzFile)> archive(unzOpen64(file.c_str()), unzClose);
  require(archive != nullptr);

  std::map<std::string, std::string> arrays;
  uint64_t room_bytes = kMaxInputBytes;
  for (int status = unzGoToFirstFile(archive.get()); status != UNZ_END_OF_LIST_OF_FILE;
       status = unzGoToNextFile(archive.get())) {
    unz_file_info64 entry{};
    char path[256] = {};
    require(status == UNZ_OK &&
            unzGetCurrentFileInfo64(archive.get(), &entry, path, sizeof path - 1, nullptr, 0,
                                    nullptr, 0) == UNZ_OK);
    const std::string name = std::filesystem::path(path).stem();
    std::string& bytes = arrays[name];
    if (!wanted(name)) continue;
    if (entry.uncompressed_size > room_bytes)
      throw Error(file, "it unpacks to more than the limit of " + format_bytes(kMaxInputBytes));
    room_bytes -= entry.uncompressed_size;
    bytes.resize(entry.uncompressed_size);
    const auto size = static_cast<int>(bytes.size());
    // Closing checks the CRC.
    require(unzOpenCurrentFile(archive.get()) == UNZ_OK &&
            unzReadCurrentFile(archive.get(), bytes.data(), size) == size &&
            unzCloseCurrentFile(archive.get()) == UNZ_OK);
  }
  return arrays;
}

}  // namespace stepscope::runtime
