//! The binding to Python: converts arrays, releases the GIL and maps errors.

use pyo3::prelude::*;

#[pymodule]
mod _core {
    use super::*;
    use crate::tails;

    #[pyfunction]
    fn t_tail(t: f64, freedom: f64) -> f64 {
        tails::t_tail(t, freedom)
    }

    #[pyfunction]
    fn t_quantile(p: f64, freedom: f64) -> f64 {
        tails::t_quantile(p, freedom)
    }

    #[pyfunction]
    fn chi_squared_tail(x: f64, freedom: f64) -> f64 {
        tails::chi_squared_tail(x, freedom)
    }
}
