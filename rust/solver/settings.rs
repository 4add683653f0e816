//! How much work a fit gets. `benches/accuracy.py` checks these choices.

use super::grid::Zones;
use super::loss::Shape;
use crate::models::Family;

pub const COARSE: Zones = &[&[0.15, 0.5, 0.85]];
/// The first zone lies deep in the corners, which hold optima of their own.
const FINE: Zones = &[&[0.0005, 0.002], &[0.06, 0.3], &[0.55, 0.8], &[0.94, 0.998]];
/// This also reaches the corners where one parameter vanishes faster than another.
const FINER: Zones = &[&[0.0, 0.001], &[0.004, 0.06], &[0.25, 0.5], &[0.7, 0.9], &[0.99, 0.9999]];

/// How hard to look for the global optimum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// For resamples, where only the spread of many fits matters.
    Quick,
    /// Promising rival starts, wherever the first fit leaves doubt.
    Standard,
    /// More rival starts, for every problem, and descents to the limit of precision.
    Thorough,
}

/// What an effort means for one shape of problem. Losses are weighted means of squared errors.
pub struct Settings {
    /// Whether a first pass in single precision settles the easy problems.
    pub sprints: bool,
    /// That pass has converged when a step promises less than this.
    pub sprint_tolerance: f64,
    /// It trusts a fit only if the loss times each parameter's variance is less than this.
    pub looseness: f64,
    /// A descent ends when its next step promises less than this.
    pub tolerance: f64,
    /// A fit whose loss is below this gets no rivals.
    pub trusted: f64,
    /// The grid that offers rivals.
    pub zones: Zones,
    /// A region is a rival if its best grid point is within this, and 60%, of the loss to beat.
    pub margin: f64,
    /// Whether a rival may end early, when it is hopeless or has joined the best fit.
    pub impatient: bool,
    /// Whether evolution finishes the fit.
    pub evolves: bool,
}

impl Settings {
    pub fn new(effort: Effort, shape: &Shape) -> Self {
        let size = shape.model.parameters.len();
        let finest = if size < 5 { FINER } else { FINE };
        let standard = Self {
            sprints: shape.compact,
            sprint_tolerance: 1e-9,
            looseness: if size == 3 { 0.6 } else { 0.15 },
            tolerance: 1e-10,
            trusted: 0.0,
            zones: if shape.compact { FINE } else { finest },
            margin: match (shape.compact, size) {
                _ if shape.delta.is_finite() => 0.1,
                (true, 3) => 0.005,
                _ => 0.02,
            },
            impatient: true,
            evolves: shape.model.family == Family::MutationSampler,
        };
        match effort {
            Effort::Quick => Self {
                sprint_tolerance: 1e-8,
                looseness: 2.0,
                tolerance: 1e-8,
                trusted: if shape.compact { 0.002 } else { 0.02 },
                zones: FINE,
                margin: 0.003,
                evolves: false,
                ..standard
            },
            Effort::Standard => standard,
            Effort::Thorough => Self {
                sprints: false,
                tolerance: 1e-15,
                zones: finest,
                margin: standard.margin + 0.02,
                impatient: false,
                ..standard
            },
        }
    }

    /// For problems that lack several tasks, whose rival optima are many and narrow.
    pub fn widened(&self) -> Self {
        Self { zones: FINER, margin: self.margin.max(0.01), ..*self }
    }
}
