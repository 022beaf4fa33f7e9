-- Tabulates a formula in x, through LuaJIT's FFI.
-- luajit formula.lua PREFIX/include/arrjit/arrjit.h PREFIX/lib/libarrjit.so 'x**2 + 1'

local ffi = require("ffi")
local header, library, formula = ...

-- The FFI has no preprocessor, so keep only what is inside extern "C".
local declarations = assert(io.open(header)):read("*a")
ffi.cdef((declarations:match('extern "C" {\n#endif(.*)#ifdef'):gsub("ARRJIT_API", "")))
local C = ffi.load(library)

local failure = ffi.new("arrjit_error *[1]")
local function check(status)
  if status ~= C.ARRJIT_OK then
    io.stderr:write(ffi.string(failure[0].formatted), "\n")
    os.exit(1)
  end
end

local options = ffi.new("arrjit_module_options", { expression_only = 1 })
options.struct_size = ffi.sizeof(options)
local module = ffi.new("arrjit_module *[1]")
check(C.arrjit_module_create(formula, #formula, options, module, failure))

local shape = ffi.new("int64_t[1]", 4)
local function array(elements)
  local value = ffi.new("arrjit_value", { kind = C.ARRJIT_VALUE_ARRAY })
  value.as.array = {
    data = elements, dtype = C.arrjit_dtype_of(C.ARRJIT_FLOAT64), rank = 1, shape = shape,
  }
  return value
end

local x, y = ffi.new("double[4]", { 0, 1, 2, 3 }), ffi.new("double[4]")
local out = array(y)
local call = ffi.new("arrjit_call_options", { outs = out, out_count = 1, timeout_seconds = 5 })
call.struct_size = ffi.sizeof(call)
check(C.arrjit_call(C.arrjit_module_function(module[0], 0), array(x), 1, call, nil, failure))

for i = 0, 3 do
  print(x[i], y[i])
end
C.arrjit_module_free(module[0])
