// All the ways in: the loader, the CUDA driver and NVTX.

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "guest.h"
#include "nvtx/nvtx.h"
#include "nvtx/nvtx_payloads.h"
#include "on_request.h"
#include "session.h"
#include "spool/spool_folder.h"

namespace stepscope::collector {
namespace {

void (*next_exit)(int) = nullptr;

[[gnu::constructor]] void on_load() {
  next_exit = reinterpret_cast<void (*)(int)>(dlsym(RTLD_NEXT, "_exit"));
  if (!records_on_request()) guarded(prepare_environment);
}

// Runs after all exit handlers and the destructors of the program's own objects.
[[gnu::destructor]] void on_unload() {
  if (Session* session = Session::current()) session->finish(Session::Ending::kProcess);
  wait_for_recording();
}

}  // namespace

extern "C" {

[[gnu::visibility("default")]] int InitializeInjection() {
  guarded([] {
    if (!records_on_request()) Session::start_once(/*for_cuda=*/true);
    if (Session* session = Session::current()) session->attach_cuda(/*within_init=*/true);
  });
  return 1;
}

[[gnu::visibility("default")]] int InitializeInjectionNvtx2(
    const void* (*get_export_table)(unsigned)) {
  bool installed = false;
  guarded([&] {
    if (!records_on_request()) Session::start_once(/*for_cuda=*/false);
    installed = install_nvtx_handlers(get_export_table);
  });
  return installed ? 1 : 0;
}

[[gnu::visibility("default")]] int InitializeInjectionNvtxExtension(const void* module_info) {
  bool installed = false;
  guarded([&] {
    if (!records_on_request()) Session::start_once(/*for_cuda=*/false);
    installed = install_payload_handlers(module_info);
  });
  return installed ? 1 : 0;
}

// For benchmarks. Two processes differ in speed by more than watching costs, so it is measured
// between the steps of one.
[[gnu::visibility("default")]] void stepscope_set_listening(bool listens) {
  Watch::set_listening(listens);
}

}  // extern "C"
}  // namespace stepscope::collector

// Some shells always leave this way, and a script's recording should be complete when it returns.
extern "C" [[gnu::visibility("default")]] void _exit(int status) {
  using namespace stepscope::collector;
  if (Session::current() == nullptr) wait_for_recording();
  if (next_exit != nullptr) next_exit(status);
  for (;;) syscall(SYS_exit_group, status);
}
