//! The numerical core of causalrun.
//!
//! [`models`] compiles a causal network and its queries to an arithmetic [`circuit`], which [`lanes`]
//! runs on many problems at once. [`solver`] fits the models, and [`resampling`] turns a cell's judgments
//! into measures with intervals.

#![deny(missing_docs)]
// The one exception is the call into compiled code, in `lanes::x86`.
#![deny(unsafe_code)]
// Loops over lanes and over matrices read best with indices.
#![allow(clippy::needless_range_loop)]

pub mod circuit;
pub mod hierarchical;
pub mod lanes;
pub mod models;
pub mod permutations;
#[cfg(feature = "python")]
mod py;
pub mod resampling;
pub mod solver;
pub mod tails;
pub mod workers;
