//! The numerical core of causalrun.

#![deny(missing_docs)]

#[cfg(feature = "python")]
mod py;
pub mod tails;
