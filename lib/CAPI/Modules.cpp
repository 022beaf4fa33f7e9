// Modules, their functions, and the cache of what those compile to.

#include "Boundary.h"

#include "arrjit/JIT/DiskCache.h"
#include "arrjit/JIT/Invocation.h"
#include "arrjit/JIT/Profile.h"
#include "arrjit/Plan/IO.h"

using namespace arrjit;
using namespace arrjit::capi;
using jit::Function;
using jit::Invocation;
using jit::Module;

namespace {

struct OwnedBytes : arrjit_bytes {
  std::string owned;
};

struct OwnedExplanation : arrjit_explanation {
  jit::Explanation owned;
};

struct OwnedCacheInfo : arrjit_cache_info {
  jit::DiskCache cache;
};

const Function *functionOf(const arrjit_function *handle) {
  return static_cast<const Function *>(handle);
}

std::string_view textOf(const char *text, size_t size) {
  return {size > 0 ? required(text, "text") : "", size};
}

/// Runs `body` on the function, and adds the source line to any error.
template <typename Body>
arrjit_status withFunction(arrjit_function *handle, arrjit_error **error,
                           Body body) {
  return guarded(error, [&] {
    Function &function = *static_cast<Function *>(required(handle, "function"));
    try {
      body(function);
    } catch (Error &thrown) {
      if (thrown.sourceLine.empty())
        thrown.sourceLine = function.module.sourceLine(thrown.location);
      throw;
    }
  });
}

template <typename Body>
arrjit_status withCall(arrjit_function *handle, const arrjit_value *arguments,
                       size_t count, const arrjit_call_options *given,
                       arrjit_error **error, Body body) {
  return withFunction(handle, error, [&](Function &function) {
    arrjit_call_options options = readOptions(given);
    if (count > 0)
      required(arguments, "arguments");
    arrjit_host host;
    if (options.host)
      options.host = &(host = readOptions(options.host));
    Invocation call(function, {arguments, count}, options);
    body(call);
  });
}

} // namespace

arrjit_status arrjit_module_create(const char *text, size_t size,
                                   const arrjit_module_options *options,
                                   arrjit_module **module,
                                   arrjit_error **error) {
  return guarded(error, [&] {
    required(module, "module");
    *module = new Module(textOf(text, size), readOptions(options));
  });
}

arrjit_status arrjit_module_declare(const char *header,
                                    const arrjit_module_options *options,
                                    arrjit_module **module,
                                    arrjit_error **error) {
  return guarded(error, [&] {
    required(module, "module");
    *module = new Module(Module::FromHeader(), required(header, "header"),
                         readOptions(options));
  });
}

arrjit_status arrjit_module_from_ir(const char *text, size_t size,
                                    const arrjit_module_options *options,
                                    arrjit_module **module,
                                    arrjit_error **error) {
  return guarded(error, [&] {
    required(module, "module");
    *module =
        new Module(Module::FromIR(), textOf(text, size), readOptions(options));
  });
}

arrjit_status arrjit_module_load(const char *plan, size_t size,
                                 const arrjit_module_options *options,
                                 arrjit_module **module, arrjit_error **error) {
  return guarded(error, [&] {
    required(module, "module");
    *module = new Module(plan::read(textOf(plan, size)), readOptions(options));
  });
}

void arrjit_module_free(arrjit_module *module) {
  delete static_cast<Module *>(module);
}

int arrjit_module_is_script(const arrjit_module *module) {
  return module && static_cast<const Module *>(module)->isScript();
}

arrjit_function *arrjit_module_function(arrjit_module *module, size_t index) {
  auto *self = static_cast<Module *>(module);
  return self && index < self->functions.size() ? &self->functions[index]
                                                : nullptr;
}

arrjit_status arrjit_module_find(arrjit_module *module, const char *name,
                                 arrjit_function **function,
                                 arrjit_error **error) {
  return guarded(error, [&] {
    auto *self = static_cast<Module *>(required(module, "module"));
    *required(function, "function") = &self->find(name ? name : "");
  });
}

arrjit_status arrjit_module_check_link(arrjit_module *module, const char *name,
                                       arrjit_error **error) {
  return guarded(error, [&] {
    static_cast<Module *>(required(module, "module"))
        ->checkLink(required(name, "name"));
  });
}

const char *arrjit_function_name(const arrjit_function *function) {
  return function ? functionOf(function)->name.c_str() : "";
}

const arrjit_parameter *
arrjit_function_parameter(const arrjit_function *function, size_t index) {
  return function && index < functionOf(function)->parameters.size()
             ? &functionOf(function)->parameters[index]
             : nullptr;
}

int64_t arrjit_function_compilations(const arrjit_function *function) {
  return function ? functionOf(function)->compilations.load() : 0;
}

arrjit_status arrjit_call(arrjit_function *function,
                          const arrjit_value *arguments, size_t count,
                          const arrjit_call_options *options,
                          arrjit_results **results, arrjit_error **error) {
  return withCall(
      function, arguments, count, options, error, [&](Invocation &call) {
        runtime::Results made = call.run();
        if (results)
          *results = made.release();
        else if (made->object)
          options->host->release(options->host->context, made->object);
      });
}

arrjit_status arrjit_infer(arrjit_function *function,
                           const arrjit_value *arguments, size_t count,
                           const arrjit_call_options *options,
                           arrjit_results **results, arrjit_error **error) {
  return withCall(function, arguments, count, options, error,
                  [&](Invocation &call) {
                    required(results, "results");
                    *results = call.infer().release();
                  });
}

arrjit_status arrjit_explain(arrjit_function *function,
                             const arrjit_value *arguments, size_t count,
                             const arrjit_call_options *options,
                             arrjit_explanation **explanation,
                             arrjit_error **error) {
  auto body = [&](Invocation &call) {
    required(explanation, "explanation");
    jit::Explanation found = call.explain();
    auto *made = new OwnedExplanation{{}, std::move(found)};
    const auto &[text, kernels, temporaries, bytesMoved, reason] = made->owned;
    static_cast<arrjit_explanation &>(*made) = {
        text.c_str(), kernels, temporaries, bytesMoved.value_or(-1),
        reason.c_str()};
    *explanation = made;
  };
  return withCall(function, arguments, count, options, error, body);
}

void arrjit_explanation_free(arrjit_explanation *explanation) {
  delete static_cast<OwnedExplanation *>(explanation);
}

void arrjit_profile_free(arrjit_profile *profile) {
  delete static_cast<jit::Profile *>(profile);
}

arrjit_status arrjit_emit(arrjit_function *function, const char *kind,
                          const arrjit_emit_options *options,
                          arrjit_bytes **output, arrjit_error **error) {
  return withFunction(function, error, [&](Function &self) {
    required(output, "output");
    arrjit_emit_options own = readOptions(options);
    arrjit_host host;
    if (own.host)
      own.host = &(host = readOptions(own.host));
    auto *made = new OwnedBytes{{}, self.emit(required(kind, "kind"), own)};
    made->data = made->owned.c_str();
    made->size = made->owned.size();
    *output = made;
  });
}

void arrjit_bytes_free(arrjit_bytes *bytes) {
  delete static_cast<OwnedBytes *>(bytes);
}

arrjit_status arrjit_cache_configure(const arrjit_cache_options *options,
                                     arrjit_error **error) {
  return guarded(error,
                 [&] { jit::DiskCache::configure(readOptions(options)); });
}

arrjit_status arrjit_cache_describe(arrjit_cache_info **info,
                                    arrjit_error **error) {
  return guarded(error, [&] {
    required(info, "info");
    auto made = std::make_unique<OwnedCacheInfo>();
    const jit::DiskCache &cache = made->cache;
    jit::DiskCache::Usage usage = cache.measure();
    static_cast<arrjit_cache_info &>(*made) = {
        cache.folder.c_str(), cache.problem.c_str(), usage.entries, usage.bytes,
        cache.limit};
    *info = made.release();
  });
}

void arrjit_cache_info_free(arrjit_cache_info *info) {
  delete static_cast<OwnedCacheInfo *>(info);
}

arrjit_status arrjit_cache_clear(arrjit_error **error) {
  return guarded(error, [] { jit::DiskCache().clear(); });
}
