//! Tail areas and quantiles for tests and intervals. Each gives NaN where it is undefined.

use statrs::distribution::{ChiSquared, ContinuousCDF, StudentsT};

/// Chance that Student's t exceeds `t`. Infinite `freedom` gives the normal distribution.
pub fn t_tail(t: f64, freedom: f64) -> f64 {
    match StudentsT::new(0.0, 1.0, freedom) {
        Ok(student) if !t.is_nan() => student.sf(t),
        _ => f64::NAN,
    }
}

/// The value that Student's t stays below with chance `p`.
pub fn t_quantile(p: f64, freedom: f64) -> f64 {
    // Past this the quantile is the normal one to five digits, and statrs goes astray or never returns.
    match StudentsT::new(0.0, 1.0, freedom.clamp(0.0, 1e5)) {
        Ok(student) if freedom.is_finite() && (0.0..=1.0).contains(&p) => student.inverse_cdf(p),
        _ => f64::NAN,
    }
}

/// Chance that a chi-squared variable exceeds `x`.
pub fn chi_squared_tail(x: f64, freedom: f64) -> f64 {
    match ChiSquared::new(freedom) {
        Ok(chi_squared) if !x.is_nan() => chi_squared.sf(x),
        _ => f64::NAN,
    }
}
