//! Runs many descents at once. A lane whose descent ends takes the next one, so no lane waits.

use pulp::{Simd, WithSimd};

use super::Settings;
use super::descent::Descent;
use super::loss::DISTINCT;
use super::problems::Problems;
use super::step::Limits;
use crate::models::MOST_PARAMETERS;
use crate::numbers::{Double, Lanes};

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

impl Fit {
    pub const NONE: Self = Self { parameters: [0.0; MOST_PARAMETERS], loss: f64::INFINITY };

    /// The lower loss comes first.
    pub fn order(&self, other: &Self) -> std::cmp::Ordering {
        self.loss.total_cmp(&other.loss)
    }
}

/// Descends from the start of each job, and writes where it ended to the same place in `ends`.
pub struct Pool<'a> {
    pub problems: &'a Problems<'a>,
    pub jobs: &'a [Job<'a>],
    /// Each problem's fit to beat.
    pub known: &'a [Fit],
    pub settings: &'a Settings,
    pub ends: &'a mut [Fit],
}

impl Pool<'_> {
    #[inline(always)]
    fn run<S: Simd, const K: usize, const COMPACT: bool>(self, simd: S) {
        let (shape, width) = (self.problems.shape, Lanes::<Double<S>>::COUNT);
        let depth = if COMPACT { 2 * DISTINCT.len() } else { 2 * shape.terms() };
        let zero = Lanes::splat(Double(simd), 0.0);
        let limits = Limits::<_, K>::new(Double(simd), &shape.model);

        let mut busy = self.jobs.len().min(LANES);
        let vectors = busy.div_ceil(width);
        let mut descents = vec![Descent::<_, K>::new(Double(simd)); vectors];
        let mut terms = vec![zero; vectors * depth];
        let mut running = [0; LANES];
        let mut vacant: [usize; LANES] = std::array::from_fn(|lane| lane);
        let (mut vacancies, mut next) = (busy, 0);
        while busy > 0 {
            for &slot in vacant[..vacancies].iter().rev() {
                let (vector, lane) = (slot / width, slot % width);
                if let Some(job) = self.jobs.get(next) {
                    let (descent, start) = (&mut descents[vector], &job.start[..K]);
                    for k in 0..K {
                        descent.trial[k].each_mut()[lane] = start[k];
                        descent.known[k].each_mut()[lane] = self.known[job.problem].parameters[k];
                    }
                    descent.age.each_mut()[lane] = 0.0;
                    descent.bar.each_mut()[lane] = self.known[job.problem].loss;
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
                let (rows, place) = self.problems.find(self.jobs[running[slot]].problem, depth);
                let column = &mut terms[vector * depth..][..depth];
                for term in 0..depth {
                    column[term].each_mut()[lane] = rows[term].0[place];
                }
            }

            let mut ended = 0;
            for vector in 0..busy.div_ceil(width) {
                let descent = &mut descents[vector];
                let local =
                    shape.evaluate::<_, K, K, COMPACT>(&descent.trial, &terms[vector * depth..][..depth]);
                ended |= descent.advance(&local, &limits, self.settings).bits() << (vector * width);
            }

            ended &= u64::MAX >> (LANES - busy.max(1));
            vacancies = if busy == 0 { 0 } else { ended.count_ones() as usize };
            for slot in &mut vacant[..vacancies] {
                *slot = ended.trailing_zeros() as usize;
                ended &= ended - 1;
            }
            for &slot in &vacant[..vacancies] {
                let (descent, end) = (&descents[slot / width], &mut self.ends[running[slot]]);
                for k in 0..K {
                    end.parameters[k] = descent.trial[k].each()[slot % width];
                }
                end.loss = descent.loss.each()[slot % width];
            }
        }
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
