// A minimal NVTX tool that logs the calls it receives.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <string>

namespace {

std::string calls;

nvtxDomainHandle_t create_domain(const char* name) {
  return reinterpret_cast<nvtxDomainHandle_t>(new std::string(name));
}

const std::string& name_of(nvtxDomainHandle_t domain) {
  return *reinterpret_cast<const std::string*>(domain);
}

int push(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event) {
  const bool is_valid =
      event->size == sizeof *event && event->messageType == NVTX_MESSAGE_TYPE_ASCII;
  calls += name_of(domain) + " push " + (is_valid ? event->message.ascii : "?") + "\n";
  return 0;
}

int pop(nvtxDomainHandle_t domain) {
  calls += name_of(domain) + " pop\n";
  return 0;
}

}  // namespace

extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) {
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS));
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  if (callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, &size) == 0) return 0;
  *table[NVTX_CBID_CORE2_DomainCreateA] = reinterpret_cast<NvtxFunctionPointer>(create_domain);
  *table[NVTX_CBID_CORE2_DomainRangePushEx] = reinterpret_cast<NvtxFunctionPointer>(push);
  *table[NVTX_CBID_CORE2_DomainRangePop] = reinterpret_cast<NvtxFunctionPointer>(pop);
  return 1;
}

/// Returns the calls logged since it was last called.
extern "C" void take_calls(std::string* out) {
  *out = calls;
  calls.clear();
}
