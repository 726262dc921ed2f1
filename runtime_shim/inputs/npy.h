#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace stepscope::runtime {

// Of a file, and of all that a .npz unpacks to.
inline constexpr uint64_t kMaxInputBytes = uint64_t{256} << 20;

// An array of integers, booleans or floats in NumPy's format, viewed where it lies.
class NpyArray {
 public:
  static bool starts(std::string_view bytes);

  // Takes one array off the front of `bytes`. Throws Error, naming `file` and `name`.
  NpyArray(std::string_view& bytes, const std::filesystem::path& file, std::string name);

  const std::string& name() const { return name_; }
  const std::vector<uint64_t>& shape() const { return shape_; }
  std::string shape_text() const;
  bool holds_integers() const { return kind_ == 'i' || kind_ == 'u'; }
  std::string type_name() const;

  // The element at `index` in row-major order, however the array is stored.
  double at(uint64_t index) const;

 private:
  void parse_header(std::string_view header, const std::filesystem::path& file);

  std::string name_;
  char kind_ = 0;
  size_t item_bytes_ = 0;
  bool big_endian_ = false;
  bool column_major_ = false;
  std::vector<uint64_t> shape_;
  std::string_view data_;
};

}  // namespace stepscope::runtime
