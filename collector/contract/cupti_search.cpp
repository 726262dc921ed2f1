#include "contract/cupti_search.h"

#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "contract/job.h"

namespace stepscope {
namespace {

constexpr int kOldestCuda = 12;
constexpr int kNewestCuda = 13;

std::vector<std::string> loaded_libraries() {
  std::vector<std::string> paths;
  const auto add = [](dl_phdr_info* object, size_t, void* list) noexcept {
    static_cast<std::vector<std::string>*>(list)->emplace_back(object->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(add, &paths);
  return paths;
}

std::string_view file_name_in(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

// CUPTI counted its versions by one up to CUDA 12.9. Both 11.8 and 12.0 say 18.
int cuda_major_of(const CuptiLibrary& library) {
  if (library.api_version >= 10'000) return static_cast<int>(library.api_version / 10'000);
  const bool is_11 = library.path.find(".so.11") != std::string::npos;
  return library.api_version < 18 || is_11 ? 11 : 12;
}

std::string folder_of(const std::string& path) {
  return path.substr(0, path.rfind('/') + 1);
}

// The Python environment that pip put us in, and the active one. `doctor` needs them, as does a
// program that loads nothing from its packages before it starts CUDA.
std::vector<std::string> python_package_folders(const std::vector<std::string>& loaded) {
  std::string program(PATH_MAX, '\0');
  program.resize(std::max<ssize_t>(0, readlink("/proc/self/exe", program.data(), program.size())));
  std::vector<std::string> environments{folder_of(program) + ".."};
  for (const std::string& path : loaded) {
    if (file_name_in(path) == job::kCollectorFileName)
      environments.push_back(folder_of(path) + "..");
  }
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (const char* active = std::getenv(variable)) environments.emplace_back(active);
  }
  std::vector<std::string> folders;
  for (const std::string& environment : environments) {
    DIR* listing = environment.starts_with('/') ? opendir((environment + "/lib").c_str()) : nullptr;
    if (listing == nullptr) continue;
    while (const dirent* entry = readdir(listing)) {
      if (!std::string_view(entry->d_name).starts_with("python3")) continue;
      for (const char* kind : {"/site-packages/", "/dist-packages/"})
        folders.push_back(environment + "/lib/" + entry->d_name + kind);
    }
    closedir(listing);
  }
  return folders;
}

// Each ends in a slash, but for the empty one, which leaves the search to the loader.
std::vector<std::string> folders_to_search(const std::vector<std::string>& loaded) {
  std::vector<std::string> folders;
  const auto add = [&](const std::string& folder) {
    if (std::ranges::find(folders, folder) == folders.end()) folders.push_back(folder);
  };
  const auto add_wheels_beside = [&](const std::string& path) {
    const size_t packages = path.rfind("-packages/");
    if (packages == std::string::npos) return;
    for (const char* wheel : {"cu13", "cuda_cupti"}) {
      add(path.substr(0, packages) + "-packages/nvidia/" + wheel + "/lib/");
    }
  };
  for (const std::string& path : loaded) {
    if (file_name_in(path).starts_with("libcudart.so")) add(folder_of(path));
    add_wheels_beside(path);
  }
  for (const std::string& packages : python_package_folders(loaded)) add_wheels_beside(packages);
  add("");
  for (const char* toolkit :
       {static_cast<const char*>(std::getenv("CUDA_HOME")),
        static_cast<const char*>(std::getenv("CUDA_PATH")), "/usr/local/cuda", "/opt/cuda"}) {
    if (toolkit == nullptr || *toolkit == '\0') continue;
    for (const char* below : {"/lib64/", "/lib/", "/extras/CUPTI/lib64/"}) {
      add(std::string(toolkit) + below);
    }
  }
  return folders;
}

// The program's own runtime comes first, since it may load that CUPTI later.
std::vector<int> majors_to_search(const std::vector<std::string>& loaded) {
  std::vector<int> majors;
  const int driver_major = loaded_driver_version() / 1000;
  for (int major = kNewestCuda; major >= kOldestCuda; --major) {
    if (driver_major != 0 && major > driver_major) continue;
    const std::string runtime = "libcudart.so." + std::to_string(major);
    const bool is_loaded = std::ranges::any_of(
        loaded, [&](const std::string& path) { return file_name_in(path).starts_with(runtime); });
    majors.insert(is_loaded ? majors.begin() : majors.end(), major);
  }
  return majors;
}

void* find_cupti(std::string& problem) {
  const std::vector<std::string> loaded = loaded_libraries();
  for (const std::string& path : loaded) {
    const std::string_view name = file_name_in(path);
    if (!name.starts_with("libcupti.") && !name.starts_with("libcupti-")) continue;
    if (void* handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD)) return handle;
  }
  if (const char* chosen = std::getenv("STEPSCOPE_CUPTI"); chosen != nullptr && *chosen != '\0') {
    void* handle = dlopen(chosen, RTLD_LAZY);
    if (handle == nullptr) problem = std::string("STEPSCOPE_CUPTI cannot be loaded: ") + dlerror();
    return handle;
  }
  const std::vector<std::string> folders = folders_to_search(loaded);
  for (const int major : majors_to_search(loaded)) {
    for (const std::string& folder : folders) {
      const std::string path = folder + "libcupti.so." + std::to_string(major);
      if (void* handle = dlopen(path.c_str(), RTLD_LAZY)) return handle;
    }
  }
  problem =
      "no libcupti.so.12 or libcupti.so.13 that suits the driver was found; install the CUDA "
      "toolkit's CUPTI, or set STEPSCOPE_CUPTI to its path";
  return nullptr;
}

}  // namespace

CuptiLibrary open_cupti() {
  CuptiLibrary library;
  library.handle = find_cupti(library.problem);
  if (library.handle == nullptr) return library;
  link_map* object = nullptr;
  if (dlinfo(library.handle, RTLD_DI_LINKMAP, static_cast<void*>(&object)) == 0)
    library.path = object->l_name;

  const auto get_version =
      reinterpret_cast<int (*)(uint32_t*)>(dlsym(library.handle, "cuptiGetVersion"));
  if (get_version == nullptr || get_version(&library.api_version) != 0) {
    library.problem = library.path + " does not tell its CUPTI version";
    return library;
  }
  const int major = cuda_major_of(library);
  const int driver = loaded_driver_version();
  const std::string subject = library.path + " belongs to CUDA " + std::to_string(major);
  if (major < kOldestCuda || major > kNewestCuda) {
    library.problem = subject + ", and this collector knows the records of CUDA 12 and 13 only";
  } else if (driver != 0 && major > driver / 1000) {
    library.problem = subject + ", but the driver supports only CUDA " + cuda_version_text(driver);
  }
  return library;
}

int loaded_driver_version() {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (driver == nullptr) return 0;
  const auto get_version = reinterpret_cast<int (*)(int*)>(dlsym(driver, "cuDriverGetVersion"));
  int version = 0;
  return get_version != nullptr && get_version(&version) == 0 ? version : 0;
}

std::string cuda_version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

}  // namespace stepscope
