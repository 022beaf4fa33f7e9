// Evaluates a formula of x and k. Every object is an opaque pointer, so no struct is declared.
// rustc --edition=2021 formula.rs -L ~/.local/lib && ./formula 'k * x**2'

use std::ffi::{c_void, CStr};
use std::os::raw::{c_char, c_int};
use std::ptr::{null, null_mut};

type Handle = *mut c_void;

const FLOAT64: c_int = 12;
const READ_ONLY: u32 = 1;

#[rustfmt::skip]
#[link(name = "arrjit")]
extern "C" {
    fn arrjit_error_text(error: Handle) -> *const c_char;
    fn arrjit_error_free(error: Handle);
    fn arrjit_dtype_of(scalar: c_int) -> Handle;
    fn arrjit_module_create(text: *const u8, size: usize, options: Handle, module: *mut Handle, error: *mut Handle) -> c_int;
    fn arrjit_module_function(module: Handle, index: usize) -> Handle;
    fn arrjit_module_free(module: Handle);
    fn arrjit_view_create(data: *const f64, dtype: Handle, rank: i32, shape: *const i64, strides: *const i64, flags: u32, view: *mut Handle, error: *mut Handle) -> c_int;
    fn arrjit_view_host_data(view: Handle) -> *const u8;
    fn arrjit_view_dtype(view: Handle) -> Handle;
    fn arrjit_view_rank(view: Handle) -> i32;
    fn arrjit_view_extent(view: Handle, axis: i32) -> i64;
    fn arrjit_view_stride(view: Handle, axis: i32) -> i64;
    fn arrjit_view_free(view: Handle);
    fn arrjit_values_create(values: *mut Handle, error: *mut Handle) -> c_int;
    fn arrjit_values_add_array(values: Handle, view: Handle, error: *mut Handle) -> c_int;
    fn arrjit_values_add_float(values: Handle, real: f64, error: *mut Handle) -> c_int;
    fn arrjit_values_data(values: Handle) -> Handle;
    fn arrjit_values_count(values: Handle) -> usize;
    fn arrjit_values_free(values: Handle);
    fn arrjit_call(function: Handle, arguments: Handle, count: usize, options: Handle, results: *mut Handle, error: *mut Handle) -> c_int;
    fn arrjit_results_value(results: Handle, index: usize) -> Handle;
    fn arrjit_results_free(results: Handle);
    fn arrjit_value_view(value: Handle) -> Handle;
}

/// Frees its object when it is dropped.
struct Owned(Handle, unsafe extern "C" fn(Handle));

impl Drop for Owned {
    fn drop(&mut self) {
        unsafe { (self.1)(self.0) }
    }
}

fn check(call: impl FnOnce(*mut Handle) -> c_int) -> Result<(), String> {
    let mut error = Owned(null_mut(), arrjit_error_free);
    match call(&mut error.0) {
        0 => Ok(()),
        _ => Err(unsafe { CStr::from_ptr(arrjit_error_text(error.0)) }.to_string_lossy().into()),
    }
}

fn evaluate(formula: &str, x: &[f64], k: f64) -> Result<Vec<f64>, String> {
    let text = format!("def f(x, k): return {formula}");
    let mut module = Owned(null_mut(), arrjit_module_free);
    let mut view = Owned(null_mut(), arrjit_view_free);
    let mut values = Owned(null_mut(), arrjit_values_free);
    let mut results = Owned(null_mut(), arrjit_results_free);
    unsafe {
        let (float64, shape) = (arrjit_dtype_of(FLOAT64), [x.len() as i64]);
        check(|e| arrjit_module_create(text.as_ptr(), text.len(), null_mut(), &mut module.0, e))?;
        check(|e| arrjit_view_create(x.as_ptr(), float64, 1, shape.as_ptr(), null(), READ_ONLY, &mut view.0, e))?;
        check(|e| arrjit_values_create(&mut values.0, e))?;
        check(|e| arrjit_values_add_array(values.0, view.0, e))?;
        check(|e| arrjit_values_add_float(values.0, k, e))?;

        let function = arrjit_module_function(module.0, 0);
        let (arguments, count) = (arrjit_values_data(values.0), arrjit_values_count(values.0));
        check(|e| arrjit_call(function, arguments, count, null_mut(), &mut results.0, e))?;

        let y = arrjit_value_view(arrjit_results_value(results.0, 0));
        if arrjit_view_dtype(y) != float64 || arrjit_view_rank(y) != 1 {
            return Err("the formula must give a row of float64".into());
        }
        let (first, stride) = (arrjit_view_host_data(y), arrjit_view_stride(y, 0));
        let at = |i: i64| first.offset((i * stride) as isize).cast::<f64>().read();
        Ok((0..arrjit_view_extent(y, 0)).map(at).collect())
    }
}

fn main() {
    let formula = std::env::args().nth(1).unwrap_or("k * x**2".into());
    match evaluate(&formula, &[1.0, 2.0, 3.0], 0.5) {
        Ok(y) => println!("{y:?}"),
        Err(message) => {
            eprintln!("{message}");
            std::process::exit(1);
        }
    }
}
