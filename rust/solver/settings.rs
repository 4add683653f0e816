//! How much work a fit gets. `benches/accuracy.py` checks these choices.

use super::grid::{Grid, Zones};
use super::shape::Shape;
use crate::models::Model;

/// The first zone lies deep in the corners, which hold optima of their own.
const FINE: Zones = &[&[0.0005, 0.002], &[0.06, 0.3], &[0.55, 0.8], &[0.94, 0.998]];
/// This also reaches the corners where one parameter vanishes faster than another.
const FINER: Zones = &[&[0.0, 0.001], &[0.004, 0.06], &[0.25, 0.5], &[0.7, 0.9], &[0.99, 0.9999]];
/// A lattice has 8 or 10 points for each parameter, multiplied together.
const MOST_ON_A_LATTICE: usize = 5;

/// How hard to look for the global optimum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Promising rival starts, wherever the first fit leaves doubt.
    Standard,
    /// More rival starts, for every problem, each followed to its end in double precision.
    Thorough,
}

/// The points from which rival starts are picked: the usual ones, or a `wide` choice.
pub fn rival_starts(model: &Model, wide: bool) -> Grid {
    match model.size() {
        ..MOST_ON_A_LATTICE if wide => Grid::lattice(model, FINER),
        ..=MOST_ON_A_LATTICE => Grid::lattice(model, FINE),
        size => Grid::scattered(model, if wide { 48 } else { (size / 2).clamp(4, 12) }, 16),
    }
}

/// Whether a problem calls for the wide choice. Rival optima are many and narrow where the first fit is
/// poor, or several queries are missing.
pub fn needs_wide(loss: f64, weights: &[f64]) -> bool {
    let missing = weights.iter().filter(|&&weight| weight == 0.0).count();
    loss.is_nan() || loss > 0.05 || missing > (weights.len() / 8).max(1)
}

/// A region is a rival if its best point is within this, and 60%, of the loss to beat. Losses are weighted
/// means of squared errors.
pub fn margin(shape: &Shape, effort: Effort) -> f64 {
    let standard = match shape.model.size() {
        size if size > MOST_ON_A_LATTICE => f64::INFINITY,
        _ if shape.delta.is_some() => 0.1,
        ..=3 => 0.007,
        _ => 0.02,
    };
    standard + if effort == Effort::Thorough { 0.02 } else { 0.0 }
}
