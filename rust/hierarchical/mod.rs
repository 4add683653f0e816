//! Hierarchical fits: each parameter's logit is μ plus an effect for each grouping, sampled by `nuts-rs`.
//!
//! A lane is one combination of levels, such as a participant, or a version of a story.

mod density;
mod effects;
mod likelihood;

use nuts_rs::{Chain, CpuMath, DiagNutsSettings, Settings};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;

use crate::workers::Progress;
use density::{Density, Shared};
use effects::Groupings;
pub use likelihood::Kernels;

/// The shares of the warm-up that go to pilot runs, each of which gives the next better coordinates.
const PILOTS: [f64; 2] = [0.1, 0.15];
/// A pilot need not mix, so its trajectories are kept short.
const PILOT_DEPTH: u64 = 5;
/// How many of a pilot's last draws the approximation is taken from.
const PILOT_DRAWS: usize = 25;

/// The ratings of one cell.
pub struct Cell<'a> {
    /// For each grouping, from the coarsest, each lane's level. Levels are numbered from 0 without gaps.
    pub levels: Vec<Vec<usize>>,
    /// For each rating, its lane.
    pub lane: &'a [u32],
    /// For each rating, what was asked.
    pub query: &'a [u32],
    /// The ratings, from 0 to 1.
    pub value: &'a [f64],
    /// The power to which each rating's likelihood is raised.
    pub weight: &'a [f64],
    /// With the number of a chain, this settles its draws.
    pub seed: u64,
}

impl Cell<'_> {
    /// Whether it has groupings and ratings, and refers only to its own lanes and to `queries` queries.
    pub fn is_consistent(&self, queries: usize) -> bool {
        let lanes = self.levels.first().map_or(0, Vec::len);
        lanes > 0
            && self.levels.iter().all(|own| own.len() == lanes && own.iter().all(|&level| level < lanes))
            && [self.lane.len(), self.query.len(), self.weight.len()] == [self.value.len(); 3]
            && self.lane.iter().all(|&lane| (lane as usize) < lanes)
            && self.query.iter().all(|&query| (query as usize) < queries)
    }
}

/// How long and how carefully to sample.
#[derive(Clone, Copy)]
pub struct Plan {
    /// For each cell.
    pub chains: usize,
    /// Draws that tune a chain, and are dropped.
    pub warmup: usize,
    /// Draws that are kept.
    pub draws: usize,
    /// The lanes' parameters are kept from one draw in this many.
    pub thinning: usize,
    /// The acceptance rate that the step size is tuned to.
    pub acceptance: f64,
}

/// One chain's draws, one after another.
#[derive(Default)]
pub struct Draws {
    /// μ and each τ for one parameter after another, then σ and any lapse rate.
    pub population: Vec<f64>,
    /// The parameters of one lane after another.
    pub lanes: Vec<f32>,
    /// How many of the kept draws ended in a divergence.
    pub divergences: usize,
    /// How often the gradient was computed, warm-up included.
    pub gradients: u64,
}

/// Each cell's chains in turn. None for one that was stopped or could not run. A step of progress is a draw.
pub fn sample(kernels: &Kernels, cells: &[Cell], plan: Plan, progress: &Progress) -> Vec<Option<Draws>> {
    let chains = (0..cells.len() * plan.chains).into_par_iter().with_max_len(1);
    chains.map(|at| chain(kernels, &cells[at / plan.chains], at % plan.chains, plan, progress)).collect()
}

fn chain(kernels: &Kernels, cell: &Cell, number: usize, plan: Plan, progress: &Progress) -> Option<Draws> {
    if progress.stopped() {
        return None;
    }
    let mut random = Xoshiro256PlusPlus::seed_from_u64(cell.seed);
    (0..number).for_each(|_| random.jump());
    let groupings = Groupings::new(&cell.levels);
    let density = Shared::new(Density::new(kernels, &groupings, cell, &mut random));
    let mut draws = Draws::default();

    let mut run = |warmup: usize, kept: usize, depth: u64, each: &mut dyn FnMut(usize, &[f64], bool)| {
        let mut settings =
            DiagNutsSettings { maxdepth: depth, gradient_clipping: None, ..Default::default() };
        settings.num_tune = warmup as u64;
        settings.adapt_options.step_size_settings.target_accept = plan.acceptance;
        let mut sampler = settings.new_chain(0, CpuMath::new(&density), &mut random).ok()?;
        let start = density.0.borrow().start(|| random.random_range(-1.0..1.0));
        sampler.set_position(&start).ok()?;
        for draw in 0..warmup + kept {
            let (position, report) = sampler.draw().ok().filter(|_| !progress.stopped())?;
            draws.gradients += report.num_gradients;
            each(draw, &position, report.diverging);
            progress.advance(1);
        }
        Some(())
    };

    let pilots = PILOTS.map(|share| (share * plan.warmup as f64) as usize);
    for length in pilots {
        let mut last = Vec::new();
        run(length, 0, PILOT_DEPTH, &mut |draw, position, _| {
            last.extend((draw + PILOT_DRAWS.min(length / 2) >= length).then(|| position.to_vec()));
        })?;
        density.0.borrow_mut().approximate(&last);
    }
    let warmup = plan.warmup - pilots.iter().sum::<usize>();
    run(warmup, plan.draws, DiagNutsSettings::default().maxdepth, &mut |draw, position, diverged| {
        if let Some(kept) = draw.checked_sub(warmup) {
            let density = &mut *density.0.borrow_mut();
            draws.divergences += usize::from(diverged);
            draws.population.extend(density.population(position));
            if kept % plan.thinning == 0 {
                draws.lanes.extend(density.lanes(position).map(|value| value as f32));
            }
        }
    })?;
    Some(draws)
}
