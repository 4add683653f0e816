//! A first pass in single precision, which settles the easy problems of a noisy-OR collider.
//!
//! It takes plain Newton steps with no safeguards, and keeps an answer only where they converge on a
//! close and well-determined fit. Everything else is left to the full search.

use pulp::{Simd, WithSimd};

use super::Settings;
use super::grid::{Grid, Start, least};
use super::loss::{DISTINCT, Local, Shape};
use super::step::{Limits, correct, solve};
use crate::models::TASKS;
use crate::numbers::{Lanes, Mask, Single};

const QUERIES: usize = DISTINCT.len();
const MOST_LANES: usize = 32;
const MOST_STEPS: usize = 7;
const DAMPING: f64 = 1e-4;

type Floats<S> = Lanes<Single<S>>;

/// Writes the parameters of the problems that it settles, and lists the others. Gives None if a value
/// lies outside 0 to 1, or a weight is negative or NaN.
pub struct Sprint<'a> {
    pub shape: &'a Shape,
    pub grid: &'a Grid,
    pub values: &'a [f64],
    pub weights: &'a [f64],
    pub parameters: &'a mut [f64],
    pub settings: &'a Settings,
}

impl WithSimd for Sprint<'_> {
    type Output = Option<Vec<usize>>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        if self.shape.model.parameters.len() == 3 { self.run::<S, 3>(simd) } else { self.run::<S, 4>(simd) }
    }
}

impl Sprint<'_> {
    #[inline(always)]
    fn run<S: Simd, const K: usize>(self, simd: S) -> Option<Vec<usize>> {
        let (lanes, count) = (Floats::<S>::COUNT, self.values.len() / TASKS);
        let limits = Limits::<_, K>::new(Single(simd), &self.shape.model);
        let mut left = Vec::new();
        let mut given = [[Lanes::splat(Single(simd), 1.0); TASKS]; 2];
        for first in (0..count).step_by(lanes) {
            let block = first * TASKS..count.min(first + lanes) * TASKS;
            if !(turn(&self.weights[block.clone()], f64::INFINITY, &mut given[0])
                && turn(&self.values[block.clone()], 1.0, &mut given[1]))
            {
                return None;
            }
            let (terms, usable) = self.merge(&given);
            let (answer, settled) = self.descend(self.start(simd, &terms), &terms, &limits, block.end);

            let size = block.len() / TASKS;
            for (lane, row) in self.parameters[first * K..][..size * K].chunks_exact_mut(K).enumerate() {
                for k in 0..K {
                    row[k] = f64::from(answer[k].each()[lane]);
                }
            }
            let mut unsettled = (!(settled & usable)).bits() & ((1 << size) - 1);
            while unsettled != 0 {
                left.push(first + unsettled.trailing_zeros() as usize);
                unsettled &= unsettled - 1;
            }
        }
        // Single precision puts a bound a little outside the true one, and a lane that failed may hold NaN.
        let range = self.shape.model.parameters[0];
        for parameter in self.parameters {
            let inside = if *parameter < range.upper { *parameter } else { range.upper };
            *parameter = if inside > range.lower { inside } else { range.lower };
        }
        Some(left)
    }

    /// The weights, scaled, and the values of the distinct tasks; and which lanes single precision can hold.
    #[inline(always)]
    fn merge<S: Simd>(
        &self,
        [weights, values]: &[[Floats<S>; TASKS]; 2],
    ) -> ([Floats<S>; 2 * QUERIES], Mask<Single<S>>) {
        let zero = weights[0].constant(0.0);
        let (mut terms, mut total) = ([zero; 2 * QUERIES], zero);
        for query in 0..QUERIES {
            let (mut weight, mut sum) = (zero, zero);
            for task in DISTINCT[query]..*DISTINCT.get(query + 1).unwrap_or(&TASKS) {
                (weight, sum) = (weight + weights[task], sum.plus(weights[task], values[task]));
            }
            (terms[query], terms[QUERIES + query]) = (weight, sum / weight.max(zero.constant(1e-30)));
            total = total + weight;
        }
        let scale = zero.constant(1.0) / total;
        for query in 0..QUERIES {
            terms[query] = terms[query] * scale;
        }
        (terms, zero.constant(1e-15).below(total) & total.below(zero.constant(1e15)))
    }

    /// Each lane's best point of the coarse grid.
    #[inline(always)]
    fn start<S: Simd, const K: usize>(&self, simd: S, terms: &[Floats<S>; 2 * QUERIES]) -> [Floats<S>; K] {
        let mut point = [terms[0]; K];
        for part in 0..Floats::<S>::COUNT / S::F32_LANES {
            let zero = simd.splat_f32s(0.0);
            let mut moments = [[zero; 2]; QUERIES];
            for query in 0..QUERIES {
                let sum = terms[query] * terms[QUERIES + query];
                moments[query] =
                    [S::as_simd_f32s(sum.each()).0[part], S::as_simd_f32s(terms[query].each()).0[part]];
            }
            // A constant keeps the errors positive, which is all that picking the least needs.
            let best = [least(simd, self.grid.factors(), &moments, simd.splat_f32s(1.0))];
            for (lane, &start) in bytemuck::cast_slice::<_, Start>(&best).iter().enumerate() {
                let start = &self.grid.point(0, start)[..K];
                for k in 0..K {
                    point[k].each_mut()[part * S::F32_LANES + lane] = start[k] as f32;
                }
            }
        }
        point
    }

    /// Where each lane ends, and which are settled. The next block's numbers start at `ahead`.
    #[inline(always)]
    fn descend<S: Simd, const K: usize>(
        &self,
        mut point: [Floats<S>; K],
        terms: &[Floats<S>],
        limits: &Limits<Single<S>, K>,
        ahead: usize,
    ) -> ([Floats<S>; K], Mask<Single<S>>) {
        let (zero, one) = (point[0].constant(0.0), point[0].constant(1.0));
        let (mut running, mut answer) = (zero.below(one), point);
        let (mut moved, mut last_gradient) = ([zero; K], [zero; K]);
        let mut age = 0;
        loop {
            if age < 4 {
                let quarter = Floats::<S>::COUNT * TASKS / 4;
                prefetch(self.values, ahead + age * quarter, quarter);
                prefetch(self.weights, ahead + age * quarter, quarter);
            }
            let local = self.shape.evaluate::<_, K, K, true>(&point, terms);
            let (mut curvature, mut turned, mut free) = (local.curvature, [zero; K], [one; K]);
            for k in 0..K {
                turned[k] = local.gradient[k] - last_gradient[k];
                free[k] = limits.pressed(k, point[k], local.gradient[k]).choose(zero, one);
                curvature[k][k] = curvature[k][k] + zero.constant(DAMPING);
            }
            if age >= 2 {
                correct(&mut curvature, &moved, &turned, running);
            }
            let step = solve(&curvature, &local.gradient, &free);
            for k in 0..K {
                answer[k] = running.choose(limits.clamp(k, point[k] - step[k]), answer[k]);
            }
            let promise = Lanes::dot(&local.gradient, &step).abs();
            running = running & !promise.below(zero.constant(self.settings.sprint_tolerance));
            age += 1;
            if age == MOST_STEPS || !running.any() {
                return (answer, !running & beyond_doubt(&point, &local, terms, self.settings.looseness));
            }
            // A lane that has converged stays put, so it is judged alike however long its neighbours take.
            for k in 0..K {
                (moved[k], point[k]) = (answer[k] - point[k], running.choose(answer[k], point[k]));
            }
            last_gradient = local.gradient;
        }
    }
}

/// Whether a converged fit can do without rival starts.
///
/// Other optima arise from large residuals, from flat directions, from missing tasks, and in the corners
/// where a prediction is a ratio of two vanishing numbers. The thresholds were tuned on seeded
/// problems; `benches/accuracy.py` checks them on others.
#[inline(always)]
fn beyond_doubt<S: Simd, const K: usize>(
    point: &[Floats<S>; K],
    local: &Local<Single<S>, K>,
    terms: &[Floats<S>],
    looseness: f64,
) -> Mask<Single<S>> {
    let (zero, one) = (point[0].constant(0.0), point[0].constant(1.0));
    let mut corner = (one - point[1]) + (one - point[K - 1]);
    for k in 1..K {
        corner = corner.min(point[0] + point[k]);
    }
    let mut missing = zero;
    for query in 0..QUERIES {
        missing = missing + terms[query].below(zero.constant(0.01)).choose(one, zero);
    }
    let mut sure = local.loss.below(zero.constant(0.02))
        & zero.constant(2e-4).plus(local.loss, zero.constant(8.0)).below(corner * corner)
        & missing.at_most(one);
    for k in 0..K {
        let mut axis = [zero; K];
        axis[k] = one;
        let variance = solve(&local.curvature, &axis, &[one; K])[k];
        sure = sure
            & zero.below(variance)
            & (variance * (local.loss + zero.constant(0.001))).below(zero.constant(looseness));
    }
    sure
}

/// Copies each problem of `numbers` into a lane of `rows`. Says whether all lie from 0 to `most`.
#[inline(always)]
fn turn<S: Simd>(numbers: &[f64], most: f64, rows: &mut [Floats<S>; TASKS]) -> bool {
    let mut singles = [0.0; MOST_LANES * TASKS];
    let mut valid = true;
    for (single, &number) in singles.iter_mut().zip(numbers) {
        valid &= (0.0 <= number) & (number <= most);
        *single = number as f32;
    }
    for lane in 0..Floats::<S>::COUNT {
        // Hiding the pattern stops the compiler from using gathers, which are three times slower here.
        let problem = std::hint::black_box(&singles.as_chunks::<TASKS>().0[lane]);
        for task in 0..TASKS {
            rows[task].each_mut()[lane] = problem[task];
        }
    }
    valid
}

/// Asks for part of the next block while this one is solved. Waiting for it would take a quarter of the time.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
fn prefetch(numbers: &[f64], first: usize, count: usize) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse) = pulp::core_arch::x86::Sse::try_new() {
        for line in 0..count.div_ceil(8) {
            sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(
                numbers.as_ptr().wrapping_add(first + 8 * line).cast(),
            );
        }
    }
}
