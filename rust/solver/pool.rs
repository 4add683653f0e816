//! Runs many descents at once. A lane whose descent ends takes the next one, so no lane waits.

use pulp::{Simd, WithSimd};

use super::problems::Problems;
use super::step::{Descent, Limits};
use crate::models::MOST_PARAMETERS;
use crate::numbers::Lanes;

/// Enough independent vectors to hide the latency of division, and few enough to stay in the L1 cache.
const LANES: usize = 64;

/// A descent to make.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub problem: usize,
    pub start: &'a [f64],
}

/// The best parameters found for a problem.
#[derive(Clone, Copy)]
pub struct Fit {
    pub parameters: [f64; MOST_PARAMETERS],
    pub loss: f64,
}

/// Descends from the start of each job, and writes where it ended to the same place in `ends`.
pub struct Pool<'a> {
    pub problems: &'a Problems<'a>,
    pub jobs: &'a [Job<'a>],
    /// Each problem's loss to beat.
    pub bars: &'a [f64],
    pub tolerance: f64,
    pub patience: f64,
    pub ends: &'a mut [Fit],
}

/// Temporary.
pub static STEPS: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);

impl Pool<'_> {
    #[inline(always)]
    fn run<S: Simd, const K: usize, const COMPACT: bool>(self, simd: S) {
        let (shape, width) = (self.problems.shape, S::F64_LANES);
        let depth = if COMPACT { 2 * super::problems::DISTINCT.len() } else { 2 * shape.terms() };
        let zero = Lanes::splat(simd, 0.0);
        let (tolerance, patience) = (zero.constant(self.tolerance), zero.constant(self.patience));
        let mut limits = Limits { lower: [zero; K], upper: [zero; K], tolerance, patience };
        for k in 0..K {
            limits.lower[k] = zero.constant(shape.model.parameters[k].lower);
            limits.upper[k] = zero.constant(shape.model.parameters[k].upper);
        }

        let mut busy = self.jobs.len().min(LANES);
        let vectors = busy.div_ceil(width);
        let mut descents = vec![Descent::<S, K>::new(simd); vectors];
        let mut terms = vec![zero; vectors * depth];
        let mut locals = Vec::with_capacity(vectors);
        let mut running = [0; LANES];
        let mut vacant: [usize; LANES] = std::array::from_fn(|lane| lane);
        let (mut vacancies, mut next) = (busy, 0);
        let mut steps = 0;
        while busy > 0 {
            for &slot in vacant[..vacancies].iter().rev() {
                let (vector, lane) = (slot / width, slot % width);
                if let Some(job) = self.jobs.get(next) {
                    let (descent, start) = (&mut descents[vector], &job.start[..K]);
                    for k in 0..K {
                        descent.trial[k].each_mut()[lane] = start[k];
                    }
                    descent.age.each_mut()[lane] = 0.0;
                    descent.bar.each_mut()[lane] = self.bars[job.problem];
                    running[slot] = next;
                    next += 1;
                } else {
                    busy -= 1;
                    if slot == busy {
                        continue;
                    }
                    let last = descents[busy / width];
                    descents[vector].adopt(lane, &last, busy % width);
                    running[slot] = running[busy];
                }
                let row = &self.problems.row(self.jobs[running[slot]].problem)[..depth];
                let column = &mut terms[vector * depth..][..depth];
                for term in 0..depth {
                    column[term].each_mut()[lane] = row[term];
                }
            }

            steps += busy;
            locals.clear();
            for (descent, terms) in descents[..busy.div_ceil(width)].iter().zip(terms.chunks_exact(depth)) {
                locals.push(shape.evaluate::<S, K, K, COMPACT>(&descent.trial, terms));
            }
            for (descent, local) in descents.iter_mut().zip(&locals) {
                descent.advance(local, &limits);
            }

            vacancies = 0;
            for slot in 0..busy {
                vacant[vacancies] = slot;
                vacancies += usize::from(descents[slot / width].age.each()[slot % width] < 0.0);
            }
            for &slot in &vacant[..vacancies] {
                let (descent, end) = (&descents[slot / width], &mut self.ends[running[slot]]);
                for k in 0..K {
                    end.parameters[k] = descent.trial[k].each()[slot % width];
                }
                end.loss = descent.loss.each()[slot % width];
            }
        }
        STEPS.fetch_add(steps, std::sync::atomic::Ordering::Relaxed);
    }
}

/// Gives each variant a function of its own, which keeps the compiler's work and the stack frames small.
struct Variant<'a, const K: usize, const COMPACT: bool>(Pool<'a>);

impl<const K: usize, const COMPACT: bool> WithSimd for Variant<'_, K, COMPACT> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        self.0.run::<S, K, COMPACT>(simd);
    }
}

impl Pool<'_> {
    pub fn descend(self, arch: pulp::Arch) {
        let shape = self.problems.shape;
        match (shape.model.parameters.len(), shape.compact) {
            (3, true) => arch.dispatch(Variant::<3, true>(self)),
            (4, true) => arch.dispatch(Variant::<4, true>(self)),
            (3, _) => arch.dispatch(Variant::<3, false>(self)),
            (4, _) => arch.dispatch(Variant::<4, false>(self)),
            _ => arch.dispatch(Variant::<MOST_PARAMETERS, false>(self)),
        }
    }
}
