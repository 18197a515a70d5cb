#include "inject/sudden_exit.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace inject {
namespace {

void (*exit_hook)() = nullptr;
void (*real_exit)(int) = nullptr;
int (*real_kill)(pid_t, int) = nullptr;
int (*real_raise)(int) = nullptr;

void before_own_signal(int signal) {
  struct sigaction action{};
  sigset_t blocked{};
  if ((signal != SIGINT && signal != SIGTERM && signal != SIGHUP) ||
      sigaction(signal, nullptr, &action) != 0 ||
      pthread_sigmask(SIG_BLOCK, nullptr, &blocked) != 0) {
    return;
  }
  // A program that receives the signal with sigwait has it blocked, and does not exit here.
  if (action.sa_handler == SIG_DFL && sigismember(&blocked, signal) == 0) exit_hook();
}

void hooked_exit(int status) {
  exit_hook();
  real_exit(status);
}

int hooked_kill(pid_t pid, int signal) {
  if (pid == getpid()) before_own_signal(signal);
  return real_kill(pid, signal);
}

int hooked_raise(int signal) {
  before_own_signal(signal);
  return real_raise(signal);
}

void* hook_for(std::string_view name) {
  if (name == "_exit" || name == "_Exit") return reinterpret_cast<void*>(&hooked_exit);
  if (name == "kill") return reinterpret_cast<void*>(&hooked_kill);
  return name == "raise" ? reinterpret_cast<void*>(&hooked_raise) : nullptr;
}

/// Uses dlsym, because in a non-PIE executable `&_exit` may be the PLT entry that we redirect.
template <class Function>
bool find_in(void* libc, const char* name, Function*& function) {
  function = libc != nullptr ? reinterpret_cast<Function*>(dlsym(libc, name)) : nullptr;
  return function != nullptr;
}

bool binds_function(const Elf64_Rela& relocation) {
  const auto type = ELF64_R_TYPE(relocation.r_info);
#if defined(__x86_64__)
  return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
#elif defined(__aarch64__)
  return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT;
#else
  return false;
#endif
}

class ElfObject {
 public:
  explicit ElfObject(const dl_phdr_info& info) : base_(info.dlpi_addr) {
    for (int i = 0; i < info.dlpi_phnum; ++i) {
      const Elf64_Phdr& segment = info.dlpi_phdr[i];
      const std::uintptr_t start = base_ + segment.p_vaddr;
      if (segment.p_type == PT_DYNAMIC) dynamic_ = reinterpret_cast<const Elf64_Dyn*>(start);
      if (segment.p_type != PT_GNU_RELRO) continue;
      relro_begin_ = page_of(start);
      relro_end_ = page_of(start + segment.p_memsz);
    }
  }

  void redirect_exits() const {
    redirect_in(DT_JMPREL, DT_PLTRELSZ);
    redirect_in(DT_RELA, DT_RELASZ);
  }

 private:
  static std::size_t page_bytes() { return static_cast<std::size_t>(getpagesize()); }
  static std::uintptr_t page_of(std::uintptr_t address) { return address & ~(page_bytes() - 1); }

  [[nodiscard]] std::uintptr_t dynamic_value(Elf64_Sxword tag) const {
    for (const Elf64_Dyn* entry = dynamic_; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == tag) return entry->d_un.d_val;
    }
    return 0;
  }

  /// The loader has added the base already, unless the table is read-only.
  template <class T>
  [[nodiscard]] const T* table(Elf64_Sxword tag) const {
    const std::uintptr_t address = dynamic_value(tag);
    return reinterpret_cast<const T*>(address != 0 && address < base_ ? address + base_ : address);
  }

  void redirect_in(Elf64_Sxword list_tag, Elf64_Sxword size_tag) const {
    const auto* relocations = table<Elf64_Rela>(list_tag);
    const auto* symbols = table<Elf64_Sym>(DT_SYMTAB);
    const char* names = table<char>(DT_STRTAB);
    if (relocations == nullptr || symbols == nullptr || names == nullptr) return;
    for (std::size_t i = 0, count = dynamic_value(size_tag) / sizeof(Elf64_Rela); i < count; ++i) {
      if (!binds_function(relocations[i])) continue;
      const std::string_view name = names + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name;
      if (void* hook = hook_for(name)) redirect(base_ + relocations[i].r_offset, hook);
    }
  }

  void redirect(std::uintptr_t slot, void* hook) const {
    const bool is_read_only = slot >= relro_begin_ && slot < relro_end_;
    void* page = reinterpret_cast<void*>(page_of(slot));
    if (is_read_only && mprotect(page, page_bytes(), PROT_READ | PROT_WRITE) != 0) return;
    __atomic_store_n(reinterpret_cast<void**>(slot), hook, __ATOMIC_RELEASE);
    if (is_read_only) mprotect(page, page_bytes(), PROT_READ);
  }

  std::uintptr_t base_;
  const Elf64_Dyn* dynamic_ = nullptr;
  std::uintptr_t relro_begin_ = 0;  ///< the pages that the loader has made read-only
  std::uintptr_t relro_end_ = 0;
};

}  // namespace

void on_sudden_exit(void (*hook)()) {
  void* libc = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
  if (!find_in(libc, "_exit", real_exit) || !find_in(libc, "kill", real_kill) ||
      !find_in(libc, "raise", real_raise))
    return static_cast<void>(dlerror());
  exit_hook = hook;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void*) {
        ElfObject(*info).redirect_exits();
        return 0;
      },
      nullptr);
}

}  // namespace inject
