//! How much work a fit gets. `benches/accuracy.py` checks these choices.

use super::grid::{Grid, Zones};
use super::shape::Shape;
use crate::models::Model;

/// The first and last zones lie deep in the corners, which hold optima of their own.
const FINE: Zones = &[&[0.0001, 0.003], &[0.06, 0.3], &[0.6, 0.9], &[0.997, 0.9999]];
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
        size => Grid::scattered(model, if wide { 48 } else { (2 * size - 12).clamp(4, 24) }, 16),
    }
}

/// Whether a problem calls for the wide choice. Rival optima are many and narrow where several queries are
/// missing, and a few scattered starts are too few where the first fit is poor.
pub fn needs_wide(model: &Model, loss: f64, weights: &[f64]) -> bool {
    let missing = weights.iter().filter(|&&weight| weight == 0.0).count();
    loss.is_nan() || (loss > 0.05 && model.size() > MOST_ON_A_LATTICE) || missing > (weights.len() / 8).max(1)
}

/// A region is a rival if the loss of its best point is below this bar, given the `best` loss so far.
/// Losses are weighted means of squared errors.
pub fn bar(shape: &Shape, effort: Effort, wide: bool) -> impl Fn(f32) -> f32 + Copy {
    // On a scale of log-odds, the points of a lattice lie further from the optima between them.
    let coarse = shape.model.bounds.iter().any(|bounds| bounds.lower < 0.0);
    let margin = match shape.model.size() {
        size if size > MOST_ON_A_LATTICE => f32::INFINITY,
        _ if shape.delta.is_some() => 0.1,
        ..=3 if coarse => 0.04,
        ..=3 if wide => 0.007,
        ..=3 => 0.005,
        _ => 0.02,
    };
    let (margin, most) = match effort {
        Effort::Standard if !coarse && shape.delta.is_none() => (margin, 0.04),
        Effort::Standard => (margin, 1.0),
        Effort::Thorough => (margin + 0.02, 1.0),
    };
    move |best| best + margin + (0.6 * best).min(most)
}
