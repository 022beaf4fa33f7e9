// The platform layer's Windows half. Paths and messages are UTF-8 here, and
// UTF-16 in the system.

#include "arrjit/Runtime/Platform.h"

#include "arrjit/Support/Error.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <thread>

#define WIN32_LEAN_AND_MEAN
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>

#include <aclapi.h>
#include <sddl.h>

namespace arrjit::runtime {
namespace {

std::wstring widen(std::string_view text) {
  auto size = static_cast<int>(text.size());
  std::wstring wide(size, L'\0');
  wide.resize(
      MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size));
  return wide;
}

std::string narrow(std::wstring_view wide) {
  auto size = static_cast<int>(wide.size());
  std::string text(3 * wide.size(), '\0');
  text.resize(WideCharToMultiByte(CP_UTF8, 0, wide.data(), size, text.data(),
                                  3 * size, nullptr, nullptr));
  return text;
}

std::string lastError() {
  DWORD code = GetLastError();
  wchar_t text[512];
  DWORD size =
      FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS,
                     nullptr, code, 0, text, std::size(text), nullptr);
  std::string message = narrow({text, size});
  message.erase(message.find_last_not_of(". \r\n") + 1);
  return message.empty() ? "error " + std::to_string(code) : message;
}

using Handle = std::unique_ptr<void, decltype(&CloseHandle)>;
using LocalMemory = std::unique_ptr<void, decltype(&LocalFree)>;

/// Null if it fails. Others may still rename or delete the file.
Handle openFile(const std::string &path, DWORD access, DWORD disposition,
                SECURITY_ATTRIBUTES *security = nullptr) {
  HANDLE file =
      CreateFileW(widen(path).c_str(), access,
                  FILE_SHARE_READ | FILE_SHARE_DELETE, security, disposition,
                  // This lets a folder be opened too.
                  FILE_FLAG_BACKUP_SEMANTICS, nullptr);
  return {file == INVALID_HANDLE_VALUE ? nullptr : file, CloseHandle};
}

/// The loaded module that holds an address.
HMODULE moduleAt(const void *address) {
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS |
                         GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                     static_cast<LPCWSTR>(address), &module);
  return module;
}

/// Null if the system will not say.
PSID currentUser() {
  static union {
    TOKEN_USER token;
    char bytes[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
  } user;
  static PSID sid = []() -> PSID {
    HANDLE opened = nullptr;
    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &opened))
      return nullptr;
    Handle token(opened, CloseHandle);
    DWORD size = 0;
    return GetTokenInformation(opened, TokenUser, &user, sizeof(user), &size)
               ? user.token.User.Sid
               : nullptr;
  }();
  return sid;
}

/// The system and its administrators can write anywhere, as root can.
bool isTrusted(PSID sid) {
  return (currentUser() && EqualSid(sid, currentUser())) ||
         IsWellKnownSid(sid, WinLocalSystemSid) ||
         IsWellKnownSid(sid, WinBuiltinAdministratorsSid);
}

bool isPrivate(const Handle &file) {
  constexpr DWORD changes = FILE_WRITE_DATA | FILE_APPEND_DATA | DELETE |
                            FILE_DELETE_CHILD | WRITE_DAC | WRITE_OWNER |
                            GENERIC_WRITE | GENERIC_ALL;
  PSID owner = nullptr;
  ACL *rules = nullptr;
  PSECURITY_DESCRIPTOR descriptor = nullptr;
  if (!file ||
      GetSecurityInfo(file.get(), SE_FILE_OBJECT,
                      OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION,
                      &owner, nullptr, &rules, nullptr,
                      &descriptor) != ERROR_SUCCESS)
    return false;
  LocalMemory memory(descriptor, LocalFree);
  // With no list of rules, everybody may do everything.
  if (!owner || !isTrusted(owner) || !rules)
    return false;
  void *next = nullptr;
  for (DWORD i = 0; GetAce(rules, i, &next); ++i) {
    auto &rule = *static_cast<ACCESS_ALLOWED_ACE *>(next);
    if (rule.Header.AceType == ACCESS_DENIED_ACE_TYPE ||
        (rule.Header.AceFlags & INHERIT_ONLY_ACE) || !(rule.Mask & changes))
      continue;
    if (rule.Header.AceType != ACCESS_ALLOWED_ACE_TYPE ||
        !isTrusted(&rule.SidStart))
      return false;
  }
  return true;
}

/// Gives a new file or folder to this user alone, whatever its parent's rules.
struct PrivateAccess : SECURITY_ATTRIBUTES {
  PrivateAccess() : SECURITY_ATTRIBUTES{sizeof(SECURITY_ATTRIBUTES)} {
    wchar_t *user = nullptr;
    if (!currentUser() || !ConvertSidToStringSidW(currentUser(), &user))
      return;
    LocalMemory text(user, LocalFree);
    std::wstring rules = L"D:P(A;OICI;FA;;;" + std::wstring(user) + L")";
    ConvertStringSecurityDescriptorToSecurityDescriptorW(
        rules.c_str(), SDDL_REVISION_1, &lpSecurityDescriptor, nullptr);
    memory.reset(lpSecurityDescriptor);
  }

  LocalMemory memory{nullptr, LocalFree};
};

} // namespace

const char *const cudaLibrary = "nvcuda.dll";
const char *const openCLLibrary = "OpenCL.dll";

std::vector<const char *> systemLibraries() {
  return {"ucrtbase.dll", "msvcrt.dll"};
}

SharedLibrary::SharedLibrary(const std::string &path) {
  // A bare name is never looked for in the current folder.
  bool isBare = path.find_first_of("/\\") == std::string::npos;
  HMODULE opened =
      LoadLibraryExW(widen(path).c_str(), nullptr,
                     isBare ? LOAD_LIBRARY_SEARCH_DEFAULT_DIRS : 0);
  if (!opened) {
    std::string reason = lastError();
    throw Error(ErrorKind::Link, path + ": " + reason);
  }
  handle = std::shared_ptr<HINSTANCE__>(opened, FreeLibrary);
}

bool SharedLibrary::isLoaded(const std::string &path) {
  return GetModuleHandleW(widen(path).c_str()) != nullptr;
}

void *SharedLibrary::find(const char *name) const {
  return reinterpret_cast<void *>(
      GetProcAddress(static_cast<HMODULE>(handle.get()), name));
}

void *SharedLibrary::findOwnFunction(const char *name) const {
  constexpr DWORD executable = PAGE_EXECUTE | PAGE_EXECUTE_READ |
                               PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY;
  void *address = find(name);
  MEMORY_BASIC_INFORMATION page;
  bool isOwn = address && moduleAt(address) == handle.get() &&
               VirtualQuery(address, &page, sizeof(page)) &&
               (page.Protect & executable);
  return isOwn ? address : nullptr;
}

// Large pages need a privilege that few users have.
void *allocatePages(size_t bytes) {
  return VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void freePages(void *pages, size_t) { VirtualFree(pages, 0, MEM_RELEASE); }

int64_t usableMemory() {
  MEMORYSTATUSEX status{sizeof(status)};
  GlobalMemoryStatusEx(&status);
  return static_cast<int64_t>(status.ullTotalPhys);
}

std::string processorName() {
  wchar_t name[256];
  DWORD size = sizeof(name);
  LSTATUS status = RegGetValueW(
      HKEY_LOCAL_MACHINE, L"HARDWARE\\DESCRIPTION\\System\\CentralProcessor\\0",
      L"ProcessorNameString", RRF_RT_REG_SZ, nullptr, name, &size);
  return status == ERROR_SUCCESS ? narrow(name) : "CPU";
}

unsigned usableProcessors() {
  DWORD_PTR allowed = 0;
  DWORD_PTR present = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present);
  // A mask describes one group of 64, so it counts only if it leaves some out.
  return std::max<unsigned>(allowed != present
                                ? std::popcount(allowed)
                                : GetActiveProcessorCount(ALL_PROCESSOR_GROUPS),
                            1);
}

/// What the linker stamps on a module, by which symbol servers find it too.
std::string buildIdentity() {
  const auto *base = reinterpret_cast<const char *>(moduleAt(&cudaLibrary));
  const auto *headers = reinterpret_cast<const IMAGE_NT_HEADERS *>(
      base + reinterpret_cast<const IMAGE_DOS_HEADER *>(base)->e_lfanew);
  DWORD stamp = headers->FileHeader.TimeDateStamp;
  return stamp ? std::to_string(stamp) + "-" +
                     std::to_string(headers->OptionalHeader.SizeOfImage)
               : "";
}

std::string userCacheFolder() {
  const wchar_t *folder = _wgetenv(L"LOCALAPPDATA");
  return folder ? narrow(folder) : "";
}

bool isPrivate(const std::string &path) {
  return isPrivate(openFile(path, READ_CONTROL, OPEN_EXISTING));
}

bool makePrivateFolder(const std::string &path) {
  PrivateAccess access;
  std::wstring wide = widen(path);
  for (size_t end = 0;
       (end = wide.find_first_of(L"/\\", end + 1)) != std::wstring::npos;)
    CreateDirectoryW(wide.substr(0, end).c_str(), &access);
  return CreateDirectoryW(wide.c_str(), &access) ||
         GetLastError() == ERROR_ALREADY_EXISTS;
}

std::optional<std::string> readPrivateFile(const std::string &path,
                                           size_t maxBytes) {
  // The open file is checked, and not its name, which could be swapped.
  Handle file = openFile(path, GENERIC_READ, OPEN_EXISTING);
  LARGE_INTEGER size;
  if (!isPrivate(file) || GetFileType(file.get()) != FILE_TYPE_DISK ||
      !GetFileSizeEx(file.get(), &size) || size.HighPart != 0 ||
      size.LowPart > maxBytes)
    return std::nullopt;
  std::string contents(size.LowPart, '\0');
  DWORD done = 0;
  if (!ReadFile(file.get(), contents.data(), size.LowPart, &done, nullptr) ||
      done != size.LowPart)
    return std::nullopt;
  return contents;
}

bool publishFile(const std::string &path, std::string_view contents) {
  static std::atomic<unsigned> count = 0;
  std::string temporary = path + "." + std::to_string(GetCurrentProcessId()) +
                          "x" + std::to_string(GetTickCount64() + ++count);
  PrivateAccess access;
  Handle file = openFile(temporary, GENERIC_WRITE, CREATE_NEW, &access);
  if (!file)
    return false;
  DWORD done = 0;
  bool written =
      WriteFile(file.get(), contents.data(),
                static_cast<DWORD>(contents.size()), &done, nullptr) &&
      done == contents.size();
  file.reset();
  if (written && MoveFileExW(widen(temporary).c_str(), widen(path).c_str(),
                             MOVEFILE_REPLACE_EXISTING))
    return true;
  DeleteFileW(widen(temporary).c_str());
  return false;
}

bool startThread(std::function<void()> body) {
  // The thread runs this module's code until the process ends.
  HMODULE pinned = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS |
                         GET_MODULE_HANDLE_EX_FLAG_PIN,
                     reinterpret_cast<LPCWSTR>(&cudaLibrary), &pinned);
  try {
    std::thread(std::move(body)).detach();
  } catch (const std::exception &) {
    return false;
  }
  return true;
}

bool isMainThread() { return false; }

} // namespace arrjit::runtime
