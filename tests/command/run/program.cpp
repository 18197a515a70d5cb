// A program on the fake GPU that opens no session. Its arguments are its steps: VERB[:TEXT].
// lint flags: -Itests/fake/cpu
#include "session/kernel.hpp"

#include <autokernel/ops/range.hpp>

#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>
#endif
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <thread>

namespace {

using Text = const std::string&;

template <class Function>
Function* exported(const char* variable, const char* name) {
  const char* path = std::getenv(variable);
  void* function = path != nullptr ? dlsym(dlopen(path, RTLD_LAZY), name) : nullptr;
  if (function == nullptr) std::exit(90);
  return reinterpret_cast<Function*>(function);
}

/// Loads the injection library as the CUDA driver does.
void start_cuda() {
  static const int result = exported<int()>("CUDA_INJECTION64_PATH", "InitializeInjection")();
  if (result != 1) std::exit(91);
  fake::use_device();
}

nvtxDomainHandle_t domain() { return nvtxDomainCreateA("library"); }

void push_registered(Text name) {
  nvtxEventAttributes_t event{};
  event.version = NVTX_VERSION;
  event.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  event.message.registered = nvtxDomainRegisterStringA(domain(), name.c_str());
  nvtxDomainRangePushEx(domain(), &event);
}

#ifdef NVTX_EXT_PAYLOAD_MODULEID
/// `form` says where the message is: "pointer", "embedded", "registered" or nowhere.
void push_payload(Text form) {
  struct Data {
    const char* pointer;
    char embedded[4];  // with no final zero
    char next;
    nvtxStringHandle_t registered;
  };
  const Data data{"p", {'f', 'u', 'l', 'l'}, 'x', nvtxDomainRegisterStringA(domain(), "r")};
  nvtxPayloadSchemaEntry_t entries[3]{};
  entries[0].type = NVTX_PAYLOAD_ENTRY_TYPE_CSTRING;
  entries[1].type = NVTX_PAYLOAD_ENTRY_TYPE_CSTRING_UTF8;
  entries[1].arrayOrUnionDetail = sizeof data.embedded;
  entries[1].offset = offsetof(Data, embedded);
  entries[2].type = NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE;
  entries[2].offset = offsetof(Data, registered);
  const char* forms[] = {"pointer", "embedded", "registered"};
  for (int i = 0; i < 3; ++i)
    entries[i].flags = form == forms[i] ? NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE : 0;

  nvtxPayloadSchemaAttr_t schema{};
  schema.fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NAME | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE |
                     NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
                     NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES |
                     NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_STATIC_SIZE;
  schema.name = "schema";
  schema.type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC;
  schema.entries = entries;
  schema.numEntries = 3;
  schema.payloadStaticSize = sizeof data;
  if (form == "embedded") {  // with an id of our choosing, as NCCL has
    schema.fieldMask |= NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID;
    schema.schemaId = NVTX_PAYLOAD_SCHEMA_ID_STATIC_START;
  }
  const std::uint64_t id = nvtxPayloadSchemaRegister(domain(), &schema);
  const nvtxPayloadData_t payload{schema.schemaId != 0 ? schema.schemaId : id, sizeof data, &data};
  nvtxRangePushPayload(domain(), &payload, form.empty() ? 0 : 1);
}

void pop_payload(Text /*unused*/) { nvtxRangePopPayload(domain(), nullptr, 0); }
#else
void push_payload(Text /*unused*/) { std::exit(77); }
void pop_payload(Text /*unused*/) { std::exit(77); }
#endif

void say(Text line) {
  std::puts(line.c_str());
  static_cast<void>(std::fflush(stdout));
}

int run_steps(char** step);

/// The child takes the steps up to "join".
char** fork_until_join(char** step) {
  if (fork() == 0) std::exit(run_steps(step + 1));
  wait(nullptr);
  while (std::string(*step) != "join") ++step;
  return step;
}

int run_steps(char** step) {
  static fake::Graph graph;
  const std::map<std::string, std::function<void(Text)>> verbs = {
      {"cuda", [](Text) { start_cuda(); }},
      {"run", [](Text name) { fake::run(name); }},
      {"slow", [](Text name) { fake::run(name, 5000); }},
      {"thread", [](Text name) { std::thread([&] { fake::run(name); }).join(); }},
      {"annotated",
       [](Text name) {
         const autokernel::OpRange range("op",
                                         autokernel::TensorMeta({2, 3}, autokernel::DType::bf16));
         fake::run_annotated(name, 5, 2);
       }},
      {"capture",
       [](Text name) { graph = fake::instantiate(fake::capture([&] { fake::run(name); })); }},
      {"replay", [](Text) { fake::replay(graph); }},
      {"push", [](Text name) { nvtxRangePushA(name.c_str()); }},
      {"push-wide", [](Text) { nvtxRangePushW(L"a\u00e9\u20ac\U0001F600"); }},
      {"pop", [](Text) { nvtxRangePop(); }},
      {"depths",
       [](Text) {
         for (const int depth : {nvtxRangePushA("x"), nvtxRangePushA("y"), nvtxRangePop(),
                                 nvtxRangePop(), nvtxRangePop()})
           say(std::to_string(depth));
       }},
      {"push-domain", push_registered},
      {"pop-domain", [](Text) { nvtxDomainRangePop(domain()); }},
      {"push-payload", push_payload},
      {"pop-payload", pop_payload},
      {"profiler", [](Text state) { fake::switch_profiler(state == "on"); }},
      {"call", [](Text name) { exported<void()>("AUTOKERNEL_LIBRARY", name.c_str())(); }},
      {"call-push",
       [](Text name) {
         exported<void(const char*)>("AUTOKERNEL_LIBRARY", "autokernel_push")(name.c_str());
       }},
      {"save",
       [](Text path) {
         say(std::to_string(
             exported<int(const char*)>("AUTOKERNEL_LIBRARY", "autokernel_save")(path.c_str())));
       }},
      {"say", say},
      {"wait",
       [](Text) {
         say(std::to_string(getpid()));
         if (std::getchar() == EOF) std::exit(92);
       }},
      {"exit", [](Text status) { std::exit(std::stoi(status)); }},
      {"_exit", [](Text status) { _exit(std::stoi(status)); }},
      {"interrupt",
       [](Text) {
         static_cast<void>(std::signal(SIGINT, SIG_DFL));
         kill(getpid(), SIGINT);
       }},
      {"kill", [](Text) { static_cast<void>(std::raise(SIGKILL)); }},
  };
  for (; *step != nullptr; ++step) {
    const std::string word = *step;
    const std::size_t colon = word.find(':');
    if (word == "join") break;
    if (word == "fork") {
      step = fork_until_join(step);
    } else {
      verbs.at(word.substr(0, colon))(colon != std::string::npos ? word.substr(colon + 1) : "");
    }
  }
  return 0;
}

}  // namespace

int main(int /*argc*/, char** argv) { return run_steps(argv + 1); }
