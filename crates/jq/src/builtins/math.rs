//! Builtins for numbers.

use super::{Builtin, plain, with_args};
use crate::stop::{Result, Stop};
use crate::value::{Value, arithmetic, number};

fn float(value: &Value) -> Result<f64> {
    value.as_f64().ok_or_else(|| Stop::about(value, "number required"))
}

/// A function of the input.
macro_rules! unary {
    ($name:literal, $function:expr) => {
        plain($name, |input| float(input).map($function).map(number::from_f64))
    };
}

/// The same, but an integer stays exact.
macro_rules! rounding {
    ($name:literal, $function:expr) => {
        plain($name, |input| match input.as_number() {
            Some(whole) if whole.is_integer() => Ok(input.clone()),
            _ => float(input).map($function).map(number::from_f64),
        })
    };
}

/// A function of two arguments.
macro_rules! binary {
    ($name:literal, $function:expr) => {
        with_args($name, 2, |_, args| {
            let function: fn(f64, f64) -> f64 = $function;
            Ok(number::from_f64(function(float(&args[0])?, float(&args[1])?)))
        })
    };
}

pub const ALL: &[Builtin] = &[
    plain("infinite", |_| Ok(Value::Float(f64::INFINITY))),
    plain("nan", |_| Ok(Value::Float(f64::NAN))),
    plain("isinfinite", |input| Ok(input.as_f64().is_some_and(f64::is_infinite).into())),
    plain("isfinite", |input| Ok(input.as_f64().is_some_and(|value| !value.is_infinite()).into())),
    plain("isnan", |input| Ok(input.as_f64().is_some_and(f64::is_nan).into())),
    plain("isnormal", |input| Ok(input.as_f64().is_some_and(f64::is_normal).into())),
    plain("abs", abs),
    rounding!("floor", f64::floor),
    rounding!("ceil", f64::ceil),
    rounding!("round", f64::round),
    rounding!("trunc", f64::trunc),
    rounding!("rint", f64::round_ties_even),
    rounding!("nearbyint", f64::round_ties_even),
    plain("fabs", |input| match input.as_number() {
        Some(whole) if whole.is_integer() => abs(input),
        _ => float(input).map(f64::abs).map(number::from_f64),
    }),
    unary!("sqrt", f64::sqrt),
    unary!("cbrt", f64::cbrt),
    unary!("exp", f64::exp),
    unary!("exp2", f64::exp2),
    unary!("exp10", |power| 10_f64.powf(power)),
    unary!("expm1", f64::exp_m1),
    unary!("log", f64::ln),
    unary!("log2", f64::log2),
    unary!("log10", f64::log10),
    unary!("log1p", f64::ln_1p),
    unary!("logb", |value| if value == 0.0 || !value.is_finite() {
        value.abs().ln()
    } else {
        libm::ilogb(value).into()
    }),
    unary!("significand", |value| 2.0 * libm::frexp(value).0),
    unary!("sin", f64::sin),
    unary!("cos", f64::cos),
    unary!("tan", f64::tan),
    unary!("asin", f64::asin),
    unary!("acos", f64::acos),
    unary!("atan", f64::atan),
    unary!("sinh", f64::sinh),
    unary!("cosh", f64::cosh),
    unary!("tanh", f64::tanh),
    unary!("asinh", libm::asinh),
    unary!("acosh", libm::acosh),
    unary!("atanh", libm::atanh),
    unary!("erf", libm::erf),
    unary!("erfc", libm::erfc),
    unary!("gamma", libm::lgamma),
    unary!("lgamma", libm::lgamma),
    unary!("tgamma", libm::tgamma),
    unary!("j0", libm::j0),
    unary!("j1", libm::j1),
    unary!("y0", libm::y0),
    unary!("y1", libm::y1),
    plain("frexp", |input| float(input).map(libm::frexp).map(pair)),
    plain("modf", |input| float(input).map(libm::modf).map(pair)),
    plain("lgamma_r", |input| float(input).map(libm::lgamma_r).map(pair)),
    binary!("pow", f64::powf),
    binary!("atan2", f64::atan2),
    binary!("hypot", f64::hypot),
    binary!("copysign", f64::copysign),
    binary!("fmin", f64::min),
    binary!("fmax", f64::max),
    binary!("fdim", libm::fdim),
    binary!("fmod", libm::fmod),
    binary!("drem", libm::remainder),
    binary!("remainder", libm::remainder),
    binary!("nextafter", libm::nextafter),
    binary!("nexttoward", libm::nextafter),
    binary!("ldexp", scale),
    binary!("scalb", scale),
    binary!("scalbln", scale),
    binary!("jn", |order, value| libm::jn(order as i32, value)),
    binary!("yn", |order, value| libm::yn(order as i32, value)),
    with_args("fma", 3, |_, args| {
        Ok(number::from_f64(float(&args[0])?.mul_add(float(&args[1])?, float(&args[2])?)))
    }),
];

fn abs(input: &Value) -> Result {
    if *input < Value::Int(0) { arithmetic::negate(input) } else { Ok(input.clone()) }
}

fn scale(value: f64, power: f64) -> f64 {
    libm::ldexp(value, power as i32)
}

fn pair((first, second): (f64, impl Into<f64>)) -> Value {
    [first, second.into()].into_iter().map(number::from_f64).collect()
}
