#include "emulator/library.h"

#include <dlfcn.h>
#include <link.h>

#include "emulator/fault.h"
#include "emulator/mapping.h"

namespace tenstile::emulator {
namespace {

// The part of a library that stays writable once it is loaded.
std::span<std::byte> writable_part(const dl_phdr_info& library) {
  uintptr_t begin = 0;
  uintptr_t end = 0;
  for (const auto& segment : std::span(library.dlpi_phdr, library.dlpi_phnum)) {
    if (segment.p_type == PT_GNU_RELRO) begin = std::max(begin, segment.p_vaddr + segment.p_memsz);
    if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_W)) continue;
    begin = std::max(begin, segment.p_vaddr);
    end = segment.p_vaddr + segment.p_memsz;
  }
  return {pointer_to(library.dlpi_addr + begin), end > begin ? end - begin : 0};
}

std::span<std::byte> find_variables(const std::string& path) {
  struct Search {
    const std::string& path;
    std::span<std::byte> found;
  } search{path, {}};
  const auto visit = [](dl_phdr_info* library, size_t, void* data) -> int {
    auto& search = *static_cast<Search*>(data);
    if (search.path != library->dlpi_name) return 0;
    search.found = writable_part(*library);
    return 1;
  };
  dl_iterate_phdr(visit, &search);
  return search.found;
}

}  // namespace

Library::Library(const std::string& path) : handle_(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL), dlclose) {
  if (handle_) entry_ = reinterpret_cast<void (*)()>(dlsym(handle_.get(), "tenstile_kernel"));
  if (!entry_) fail("COMPILE_FAILED", {"The emulator cannot load a kernel: ", dlerror()});
  variables_ = find_variables(path);
  initial_values_.assign(variables_.begin(), variables_.end());
}

}  // namespace tenstile::emulator
