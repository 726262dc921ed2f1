#pragma once

#include <cupti_activity.h>
#include <cupti_callbacks.h>

#include <string>
#include <vector>

#include "contract/cupti_search.h"

namespace stepscope::collector {

// The functions of whichever CUPTI the process has.
struct CuptiApi {
  using SwitchCall = CUptiResult (*)(CUpti_CallbackId, uint8_t);

  // Throws std::runtime_error if there is none that we can use.
  static CuptiApi load();

  std::string describe(CUptiResult result) const;
  // Before the buffers' callbacks are registered, and again after CUPTI was finalized.
  void share_buffers_among_threads() const;

  CuptiLibrary library;
  decltype(&cuptiActivityRegisterCallbacks) register_callbacks;
  decltype(&cuptiActivitySetAttribute) set_attribute;
  decltype(&cuptiActivityEnable) enable;
  decltype(&cuptiActivityDisable) disable;
  decltype(&cuptiActivityFlushAll) flush_all;
  decltype(&cuptiActivityGetNextRecord) next_record;
  decltype(&cuptiActivityGetNumDroppedRecords) dropped_records;
  decltype(&cuptiSetThreadIdType) set_thread_id_type;
  decltype(&cuptiGetCallbackName) callback_name;
  decltype(&cuptiGetResultString) result_string;
  decltype(&cuptiGetTimestamp) timestamp;
  decltype(&cuptiSubscribe) subscribe;
  decltype(&cuptiUnsubscribe) unsubscribe;
  decltype(&cuptiEnableCallback) enable_callback;

  // Null in a CUPTI that lacks them.
  decltype(&cuptiGetStreamIdEx) stream_id;
  decltype(&cuptiGetGraphNodeId) graph_node_id;
  decltype(&cuptiFinalize) finalize;
  // Null before CUDA 12.5.
  SwitchCall enable_runtime_call;
  SwitchCall enable_driver_call;

  CUptiResult (*enable_device_graphs)(uint8_t);  // Null in early CUDA 12.
};

// What the collector does on entering or leaving a call, besides tracing it.
enum class CallRole : uint8_t {
  kNone,
  kSync,
  kProfilerStart,
  kProfilerStop,
  kEndContext,
  kMakeGraph
};

// What the arguments of a call of the driver's tell.
enum class CallDetail : uint8_t {
  kNone,
  kRecordEvent,
  kDestroyEvent,
  kMakeStreamWait,
  kWaitForStream,
  kWaitForEvent,
  kAllocate,
  kRelease,
};

struct CallInfo {
  const char* name = nullptr;
  bool traced = false;
  CallRole role = CallRole::kNone;
  bool is_gated = false;
  bool is_launch = false;
  CallDetail detail = CallDetail::kNone;
};

inline constexpr CUpti_CallbackId kMostCallIds = 2048;  // CUDA 13.0 has about 800.

// Every call of the runtime or the driver API by its id. They are chosen by name, so those of a
// CUPTI newer than our headers are found too.
class CallTable {
 public:
  CallTable(const CuptiApi& api, CUpti_CallbackDomain domain);

  CUpti_CallbackDomain domain() const { return domain_; }
  CUpti_CallbackId size() const { return static_cast<CUpti_CallbackId>(calls_.size()); }
  CallInfo operator[](CUpti_CallbackId id) const { return id < size() ? calls_[id] : CallInfo(); }

 private:
  CUpti_CallbackDomain domain_;
  std::vector<CallInfo> calls_;
};

struct Cupti {
  CuptiApi api = CuptiApi::load();
  CallTable runtime_calls{api, CUPTI_CB_DOMAIN_RUNTIME_API};
  CallTable driver_calls{api, CUPTI_CB_DOMAIN_DRIVER_API};

  // From CUDA 12.4.
  bool records_spin_waits() const { return api.library.api_version >= 22; }
  // Before CUDA 12.6, attaching again crashes a program that has graphs.
  bool can_detach_from_graphs() const { return api.library.api_version >= 24; }
  // In CUDA 13.3 and 13.4, whoever unsubscribes.
  bool unsubscribing_stops_tracing() const {
    return api.library.api_version >= 130300 && api.library.api_version < 130500;
  }
  // From CUDA 13.5, graphs that were once traced whole are never again traced by node.
  bool can_return_to_graph_nodes() const { return api.library.api_version < 130500; }
};

}  // namespace stepscope::collector
