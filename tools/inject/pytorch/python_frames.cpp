#include <inject/pytorch/python_frames.hpp>

#include <inject/pytorch/source_lines.hpp>
#include <inject/utf8.hpp>

#include <algorithm>

namespace pytorch {
namespace {

// Of every Python object, of those with a length, and of strings.
constexpr std::size_t type_offset = 8;
constexpr std::size_t length_offset = 16;
constexpr std::size_t hash_offset = 24;

/// From 3.14 on, a frame's references have flags in their low bits.
constexpr Address reference_flags = 3;

/// Bounds the memory, and the time of a look-up in a deep recursion.
constexpr std::size_t max_entries = 100'000;
constexpr int max_frames = 1000;

template <class Slot, std::size_t Size>
Slot& slot_for(std::array<Slot, Size>& slots, Address key) {
  return slots[(key * 0x9E3779B97F4A7C15 >> 32U) % Size];
}

bool is_in_any(const std::string& path, const std::vector<std::string>& folders) {
  return std::any_of(folders.begin(), folders.end(),
                     [&](const std::string& folder) { return starts_with(path, folder); });
}

}  // namespace

bool PythonFrames::fits(const CheckedMemory& memory, Address frame, const KnownFrame& known) const {
  const auto code_at = [&](Address at) {
    return memory.read(at + layout_.code).value_or(0) & ~reference_flags;
  };
  if (code_at(frame) != known.code || !memory.read(frame + layout_.instruction)) return false;
  const std::size_t offset = offset_in(frame, known.code);
  if (offset > 0xFFFF ||
      python().line_of(pointer_to<PyObject>(known.code), static_cast<int>(offset)) != known.line)
    return false;
  // The chain must lead through the caller to its end.
  bool has_caller = false;
  for (int depth = 0; depth < max_frames && frame != 0; ++depth) {
    const std::optional<Address> previous = memory.read(frame + layout_.previous);
    const Address code = code_at(frame);
    if (!previous || (code != 0 && !memory.read(code + type_offset))) return false;
    has_caller |= code == known.callers_code;
    frame = *previous;
  }
  return has_caller && frame == 0;
}

bool PythonFrames::bind(const KnownFrame& known, std::vector<std::string> libraries,
                        std::vector<std::string> own_folders) {
  libraries_ = std::move(libraries);
  own_folders_ = std::move(own_folders);
  code_size_ = known.code_size;
  const CheckedMemory memory;
  const std::optional<std::size_t> file_offset =
      memory.find(known.code, known.code_size, known.file);
  if (!file_offset) return false;
  file_offset_ = *file_offset;

  // Those of 3.12 and later, of 3.11 and of 3.10. 3.11 and 3.12 reach the frame through a
  // _PyCFrame.
  constexpr Layout layouts[] = {{0, 8, 56, false}, {32, 48, 56, false}, {32, 24, 96, true}};
  constexpr std::optional<std::size_t> indirections[] = {std::nullopt, 0, 8};
  const Address thread = address_of(python().this_thread());
  for (const Layout& layout : layouts) {
    for (const std::optional<std::size_t>& indirection : indirections) {
      layout_ = layout;
      indirect_offset_ = indirection;
      const auto found = CheckedMemory::find_offset(112, [&](std::size_t at) {
        const Address pointer = memory.read(thread + at).value_or(0);
        return fits(memory, indirection ? memory.read(pointer + *indirection).value_or(0) : pointer,
                    known);
      });
      if (!found) continue;
      frame_offset_ = *found;
      return is_bound_ = true;
    }
  }
  return false;
}

/// 0 for the frames that Python puts where C calls it.
Address PythonFrames::code_of(Address frame) const {
  const Address code = read(frame + layout_.code) & ~reference_flags;
  return code != 0 && read(code + type_offset) == address_of(python().code_type) ? code : 0;
}

/// In bytes.
std::size_t PythonFrames::offset_in(Address frame, Address code) const {
  const Address instruction = frame + layout_.instruction;
  return layout_.has_index ? 2 * std::size_t{read<std::uint32_t>(instruction)}
                           : read(instruction) - code - code_size_;
}

PythonFrames::FileKind PythonFrames::kind_of(const std::string& path) const {
  if (is_generated_file(path)) return FileKind::generated;
  if (is_in_any(path, own_folders_)) return FileKind::pytorch;
  if (starts_with(path, "<")) {
    if (path == "<stdin>" || path.find("python-input") != std::string::npos) return FileKind::users;
    // `python -c` has this name, but so has any code that a library builds from a string.
    return path == "<string>" ? FileKind::library : FileKind::pytorch;
  }
  const bool is_installed = path.find("/site-packages/") != std::string::npos ||
                            path.find("/dist-packages/") != std::string::npos;
  return is_installed || is_in_any(path, libraries_) ? FileKind::library : FileKind::users;
}

const PythonFrames::File* PythonFrames::file_of(Address code, Cache& cache) {
  const Address name = read(code + file_offset_);
  const auto length = read<ssize_t>(name + length_offset);
  const Address hash = read(name + hash_offset);
  Cache::File& slot = slot_for(cache.files, name);
  if (slot.name == name && slot.length == length && slot.hash == hash) return slot.known;

  std::string path;
  for (ssize_t i = 0; i < python().text_length(pointer_to<PyObject>(name)); ++i)
    inject::append_utf8(path, python().character(pointer_to<PyObject>(name), i));
  const std::lock_guard<std::mutex> lock(mutex_);
  auto known = files_.find(path);
  if (known == files_.end() && files_.size() < max_entries)
    known = files_.emplace(path, kind_of(path)).first;
  slot = {name, length, hash, known != files_.end() ? &*known : nullptr};
  return slot.known;
}

const PythonFrames::Line* PythonFrames::line_of(Address frame, const File& file, Cache& cache) {
  const Address code = code_of(frame);
  const std::size_t offset = offset_in(frame, code);
  Cache::Instruction& slot = slot_for(cache.instructions, code + offset);
  if (slot.code == code && slot.offset == offset && slot.file == &file) return slot.line;

  // A frame that has not started yet points before its bytecode.
  const int number = offset <= INT32_MAX
                         ? python().line_of(pointer_to<PyObject>(code), static_cast<int>(offset))
                         : 0;
  const std::lock_guard<std::mutex> lock(mutex_);
  auto known = lines_.find({&file, number});
  if (known == lines_.end() && number > 0 && lines_.size() < max_entries) {
    known = lines_.try_emplace({&file, number}).first;
    Line& line = known->second;
    line.site.line = static_cast<std::uint32_t>(number);
    line.code =
        (file.second == FileKind::generated ? fused_ops : source_line)(file.first, line.site.line);
    line.site.file = file.first.c_str();
    line.site.code = line.code.c_str();
  }
  slot = {code, offset, &file, known != lines_.end() ? &known->second : nullptr};
  return slot.line;
}

Address PythonFrames::current_frame() const {
  const Address thread = is_bound_ ? address_of(python().this_thread()) : 0;
  if (thread == 0) return 0;
  const Address frame = read(thread + frame_offset_);
  return indirect_offset_ ? read(frame + *indirect_offset_) : frame;
}

PythonLine PythonFrames::line_from(Address frame, ModuleFrame* module, Cache& cache) {
  PythonLine found;
  const std::string* fused = nullptr;
  std::pair<Address, const File*> outside_pytorch{};
  for (int depth = 0; depth < max_frames && frame != 0;
       ++depth, frame = read(frame + layout_.previous)) {
    if (module != nullptr && frame == module->frame) {
      if (!module->line) module->line = line_from(frame, module->outer, cache);
      found = *module->line;
      break;
    }
    const Address code = code_of(frame);
    const File* file = code != 0 ? file_of(code, cache) : nullptr;
    if (file == nullptr || file->second == FileKind::pytorch) continue;
    if (file->second == FileKind::library) {
      if (outside_pytorch.first == 0) outside_pytorch = {frame, file};
      continue;
    }
    const Line* line = line_of(frame, *file, cache);
    if (line == nullptr) continue;
    if (file->second == FileKind::users) return {&line->site, true, fused};
    if (fused == nullptr && !line->code.empty()) fused = &line->code;
  }
  if (!found.is_users && outside_pytorch.first != 0) {
    if (const Line* line = line_of(outside_pytorch.first, *outside_pytorch.second, cache))
      found.site = &line->site;
  }
  found.fused_ops = fused;
  return found;
}

}  // namespace pytorch
