//! The three functions that our dependencies take from the system's maths library. With them inside
//! the binary that library is not loaded, which a short command would notice.
#![allow(unsafe_code, reason = "a symbol's name is all that is unsafe here")]

#[unsafe(no_mangle)]
extern "C" fn pow(base: f64, exponent: f64) -> f64 {
    libm::pow(base, exponent)
}

#[unsafe(no_mangle)]
extern "C" fn exp2(exponent: f64) -> f64 {
    libm::exp2(exponent)
}

#[unsafe(no_mangle)]
extern "C" fn log2(value: f64) -> f64 {
    libm::log2(value)
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;

    #[test]
    fn floats_are_still_worked_out_rightly() {
        assert_eq!(black_box(2.25_f64).powf(black_box(1.5)), 3.375);
        assert_eq!(black_box(-3_f64).exp2(), 0.125);
        assert_eq!(black_box(1024_f64).log2(), 10.0);
    }
}
