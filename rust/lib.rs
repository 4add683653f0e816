//! The numerical core of causalrun.
//!
//! [`models`] says what each cognitive model predicts, in the arithmetic of `numbers`. [`solver`] fits
//! them, many problems to a vector. [`analysis`] turns a cell's judgments into measures with intervals.

#![deny(missing_docs)]
#![forbid(unsafe_code)]
// A closure that is not inlined loses the instruction set chosen at run time, so vector code uses
// plain indexed loops where other code would use iterators.
#![allow(clippy::needless_range_loop)]

pub mod analysis;
pub mod models;
mod numbers;
#[cfg(feature = "python")]
mod py;
pub mod solver;
pub mod tails;
pub mod workers;

pub use numbers::instruction_sets;
