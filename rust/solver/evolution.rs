//! Differential evolution, which finishes the fits of a model whose loss has kinks.
//!
//! The mutation sampler's loss has a kink at every whole chain length, and wherever two neighbouring
//! states are equally likely. Optima often lie on a kink, where a descent by derivatives stalls.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::loss::Loss;
use super::search::Found;
use super::shape::{Fits, Shape};
use crate::lanes::{Frames, LANES, Row};
use crate::models::Bounds;

const MOST_GENERATIONS: usize = 400;
/// How many of the best members lead the others.
const LEADERS: usize = 6;

/// One fit, from around the places where the descents of `problem` ended.
pub fn finish(
    shape: &Shape,
    loss: &Loss<f64>,
    terms: &[f64],
    found: &Found,
    problem: usize,
    tolerance: f64,
) -> Fits {
    let mut frames = Frames::new(shape.model.size().div_ceil(2).max(2), shape.rows.depth);
    for frame in frames.all() {
        frames[frame].iter_mut().zip(terms).for_each(|(row, &term)| *row = Row::splat(term));
    }
    let rivals =
        found.rivals_of(problem).into_iter().map(|at| (found.rivals.losses[at], found.rivals.point(at)));
    let mut ends: Vec<_> =
        [(found.best.losses[problem], found.best.point(problem))].into_iter().chain(rivals).collect();
    ends.dedup_by(|later, earlier| later.0 - earlier.0 < 1e-8);

    let mut evolve = |ends: &[(f64, &[f64])]| {
        let mut best = evolve(shape, loss, &mut frames, ends, tolerance.max(1e-11));
        best.improve(0, &found.best, problem);
        best
    };
    // A population can collapse where two kinks cross. A fresh one carries on along them.
    let mut best = evolve(&ends);
    if best.losses[0] < found.best.losses[problem] - 1e-10 {
        let again = evolve(&[(best.losses[0], best.point(0))]);
        best.improve(0, &again, 0);
    }
    best
}

/// Stops when the losses of the better half are within `tolerance`.
fn evolve(
    shape: &Shape,
    loss: &Loss<f64>,
    frames: &mut Frames<f64>,
    ends: &[(f64, &[f64])],
    tolerance: f64,
) -> Fits {
    let (bounds, rows, all) = (&shape.model.bounds, &shape.rows, frames.all());
    let count = all.len() * LANES;
    // A fixed stream: the answer depends on the problem alone.
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut members = Fits::new(count, bounds.len());
    let (mut trials, mut ranked) = (members.clone(), (0..count).collect::<Vec<_>>());
    for member in 0..count {
        let end = ends[member / 4 % ends.len()].1;
        for ((trial, &value), bounds) in trials.point_mut(member).iter_mut().zip(end).zip(bounds) {
            let room = (value - bounds.lower).min(bounds.upper - value) + 1e-3 * bounds.span();
            *trial = bounds.clamp(value + room * random.random_range(-0.3..0.3));
        }
    }
    for _ in 0..MOST_GENERATIONS {
        (0..count).for_each(|member| frames.write(member, rows.trial.start, trials.point(member)));
        loss.evaluate(shape, frames, &all);
        for member in 0..count {
            trials.losses[member] = frames[member / LANES][rows.height].get(member % LANES);
            members.improve(member, &trials, member);
        }
        ranked.sort_unstable_by_key(|&member| members.losses[member].to_bits());
        if members.losses[ranked[count / 2]] - members.losses[ranked[0]] < tolerance {
            break;
        }
        for member in 0..count {
            // One random number is enough for three members and a stride.
            let [leader, from, to, stride] =
                bytemuck::cast::<u64, [u16; 4]>(random.random()).map(usize::from);
            let [leader, from, to] = [(leader, LEADERS), (from, count), (to, count)]
                .map(|(draw, among)| members.point(ranked[(draw * among) >> 16]));
            let (stride, trial) = (0.5 + stride as f64 / f64::from(1 << 17), trials.point_mut(member));
            for (k, (&value, bounds)) in members.point(member).iter().zip(bounds).enumerate() {
                let moved = value + stride * (leader[k] - value + to[k] - from[k]);
                // Stopping short of a bound keeps the population from flattening against it.
                let (lower, upper) = (
                    bounds.lower + 0.2 * (value - bounds.lower),
                    bounds.upper - 0.2 * (bounds.upper - value),
                );
                trial[k] = Bounds { lower, upper }.clamp(moved);
            }
        }
    }
    let mut best = Fits::new(1, bounds.len());
    best.improve(0, &members, ranked[0]);
    best
}
