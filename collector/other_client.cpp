#include "other_client.h"

#include <dlfcn.h>

#include <vector>

#include "guest.h"
#include "redirect.h"

namespace stepscope::collector {
namespace {

OtherClientListener other_client_listener = nullptr;

// Stands in for one function of CUPTI's. `Effect` has the changes that a call of it makes before
// and after it runs.
template <typename Effect, typename... Arguments>
struct Watched {
  static inline CUptiResult (*original)(Arguments...) = nullptr;

  static CUptiResult call(Arguments... arguments) {
    guarded([&] {
      other_client_listener([&](OtherClient& client) {
        ++client.calls_in_progress;
        Effect::before(client);
      });
    });
    const CUptiResult result = original(arguments...);
    guarded([&] {
      other_client_listener([&](OtherClient& client) {
        --client.calls_in_progress;
        client.last_call_ns = monotonic_ns();
        if (result == CUPTI_SUCCESS) Effect::after(client, arguments...);
      });
    });
    return result;
  }
};

struct NoEffect {
  static void before(OtherClient&) {}
  static void after(OtherClient&, auto...) {}
};

struct TakesActivity : NoEffect {
  static void before(OtherClient& client) { client.wants_activity = true; }
};

struct Subscribes : NoEffect {
  static void before(OtherClient& client) { client.subscribed = true; }
};

struct Unsubscribes : NoEffect {
  static void after(OtherClient& client, CUpti_SubscriberHandle) {
    client.subscribed = client.came_before_us = false;
  }
};

struct RegistersBuffers : TakesActivity {
  static void after(OtherClient& client, CUpti_BuffersCallbackRequestFunc request,
                    CUpti_BuffersCallbackCompleteFunc receive) {
    client.request_buffer = request;
    client.receive_buffer = receive;
  }
};

struct RegistersClock : TakesActivity {
  static void after(OtherClient& client, CUpti_TimestampCallbackFunc clock) {
    client.clock = clock;
  }
};

struct SetsThreadIdType : TakesActivity {
  static void after(OtherClient& client, CUpti_ActivityThreadIdType type) {
    client.thread_id_type = type;
  }
};

struct Enables : TakesActivity {
  static void after(OtherClient& client, CUpti_ActivityKind kind) { client.kinds.insert(kind); }
  static void after(OtherClient& client, CUcontext, CUpti_ActivityKind kind) {
    after(client, kind);
  }
};

struct Disables : TakesActivity {
  static void after(OtherClient& client, CUpti_ActivityKind kind) {
    if (client.kinds.erase(kind) > 0) client.awaits_records = true;
    client.came_before_us = false;
  }
  static void after(OtherClient& client, CUcontext, CUpti_ActivityKind kind) {
    after(client, kind);
  }
};

struct Flushes : NoEffect {
  static void after(OtherClient& client, uint32_t) { client.awaits_records = false; }
};

struct Finalizes {
  static void before(OtherClient& client) { client.wants_activity = client.subscribed = true; }
  static void after(OtherClient& client) {
    client = {.wants_activity = true,
              .calls_in_progress = client.calls_in_progress,
              .last_call_ns = client.last_call_ns};
  }
};

struct WatchList {
  void* library;
  std::vector<Redirect> redirects;

  template <typename Effect, typename... Arguments>
  void add(const char* name) {
    using Function = Watched<Effect, Arguments...>;
    void* const original = dlsym(library, name);
    if (original == nullptr) return;
    Function::original = reinterpret_cast<decltype(Function::original)>(original);
    redirects.push_back({name, original, reinterpret_cast<void*>(&Function::call)});
  }
};

}  // namespace

// A client stops in several calls, with nothing to mark the last, so a pause has to stand for that.
bool OtherClient::has_finished(int64_t now_ns) const {
  constexpr int64_t kQuietNs = 250 * kMillisecond;
  return !came_before_us && kinds.empty() && !awaits_records && calls_in_progress == 0 &&
         now_ns - last_call_ns >= kQuietNs;
}

bool watch_other_clients(const CuptiLibrary& library, OtherClientListener listener) {
  using Kind = CUpti_ActivityKind;
  using Subscriber = CUpti_SubscriberHandle;
  other_client_listener = listener;
  WatchList list{library.handle};
  list.add<Subscribes, Subscriber*, CUpti_CallbackFunc, void*>("cuptiSubscribe");
  list.add<Subscribes, Subscriber*, CUpti_CallbackFunc, void*, void*>("cuptiSubscribe_v2");
  list.add<Unsubscribes, Subscriber>("cuptiUnsubscribe");
  list.add<RegistersBuffers, CUpti_BuffersCallbackRequestFunc, CUpti_BuffersCallbackCompleteFunc>(
      "cuptiActivityRegisterCallbacks");
  list.add<RegistersClock, CUpti_TimestampCallbackFunc>("cuptiActivityRegisterTimestampCallback");
  list.add<SetsThreadIdType, CUpti_ActivityThreadIdType>("cuptiSetThreadIdType");
  list.add<TakesActivity, CUpti_ActivityAttribute, size_t*, void*>("cuptiActivitySetAttribute");
  list.add<Enables, Kind>("cuptiActivityEnable");
  list.add<Enables, CUcontext, Kind>("cuptiActivityEnableContext");
  list.add<Disables, Kind>("cuptiActivityDisable");
  list.add<Disables, CUcontext, Kind>("cuptiActivityDisableContext");
  list.add<Flushes, uint32_t>("cuptiActivityFlushAll");
  list.add<Finalizes>("cuptiFinalize");
  return redirect_exports(library.handle, list.redirects);
}

}  // namespace stepscope::collector
