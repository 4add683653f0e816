//! Starting points: predictions on a grid, computed once, and the best point of each region.

use std::sync::{Arc, Mutex, PoisonError};

use bytemuck::{Pod, Zeroable};
use pulp::{Simd, WithSimd};

use super::problems::{DISTINCT, Problems, Shape};
use crate::models::{EVERY_QUERY, Model};

/// Regions are scanned sixteen at a time, one to a lane. Single precision is enough to pick a start.
const WIDTH: usize = 16;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Row([f32; WIDTH]);

/// How a grid cuts each parameter's range: into zones, each with a few positions from 0 to 1.
/// A region is one zone of every parameter.
pub type Zones = &'static [&'static [f64]];

pub struct Grid {
    points: Vec<f64>,
    size: usize,
    per_region: usize,
    /// For sixteen regions and one point of each: the points' numbers, then each query's prediction
    /// and its square.
    rows: Vec<Row>,
    /// The low bits of a score that hold its point's number, so that one minimum finds both.
    tag: u32,
}

/// A grid point and its squared error.
#[derive(Clone, Copy)]
pub struct Start {
    pub point: usize,
    pub loss: f32,
}

impl Grid {
    /// The grid for `shape`, built on first use. One zone makes a grid that only finds its best point.
    pub fn shared(shape: &Shape, zones: Zones) -> Arc<Self> {
        type Key = (Model, bool, Zones);
        static GRIDS: Mutex<Vec<(Key, Arc<Grid>)>> = Mutex::new(Vec::new());
        let key = (shape.model, shape.compact, zones);
        let mut grids = GRIDS.lock().unwrap_or_else(PoisonError::into_inner);
        let known = grids.iter().position(|entry| entry.0 == key).unwrap_or_else(|| {
            grids.push((key, Arc::new(Self::new(shape, zones))));
            grids.len() - 1
        });
        grids[known].1.clone()
    }

    fn new(shape: &Shape, zones: Zones) -> Self {
        let model = &shape.model;
        let size = model.parameters.len();
        let digit = |number: usize, base: usize, place: usize| number / base.pow(place as u32) % base;
        let (regions, in_region) = (zones.len().pow(size as u32), zones[0].len().pow(size as u32));
        let count = regions * in_region;
        let mut points = Vec::with_capacity(count * size);
        for point in 0..count {
            points.extend(model.parameters.iter().enumerate().map(|(k, parameter)| {
                let zone = zones[digit(point / in_region, zones.len(), k)];
                parameter.at(zone[digit(point, zone.len(), k)])
            }));
        }

        let predictions = model.predict(&points);
        let width = model.queries().len();
        let columns: Vec<usize> = if shape.compact { DISTINCT.to_vec() } else { (0..width).collect() };
        let per_region = if regions == 1 { count.div_ceil(WIDTH) } else { in_region };
        let mut rows = Vec::new();
        for first in (0..count).step_by(WIDTH * per_region) {
            for offset in 0..per_region {
                let numbers: [usize; WIDTH] =
                    std::array::from_fn(|lane| (first + lane * per_region + offset).min(count - 1));
                rows.push(Row(numbers.map(|number| f32::from_bits(number as u32))));
                for column in &columns {
                    let predicted = numbers.map(|number| predictions[number * width + column]);
                    rows.push(Row(predicted.map(|value| (-2.0 * value) as f32)));
                    rows.push(Row(predicted.map(|value| (value * value) as f32)));
                }
            }
        }
        Self { points, size, per_region, rows, tag: count.next_power_of_two() as u32 - 1 }
    }

    pub fn point(&self, number: usize) -> &[f64] {
        &self.points[number * self.size..][..self.size]
    }

    fn start(&self, score: f32) -> Start {
        Start { point: (score.to_bits() & self.tag) as usize, loss: score }
    }

    /// Each region's least score, for one problem. `scores` is padded to whole vectors.
    #[inline(always)]
    fn scan<S: Simd, const Q: usize>(&self, simd: S, moments: &Moments<Q>, scores: &mut [S::f32s]) {
        let parts = WIDTH / S::F32_LANES;
        let mut factors = [[simd.splat_f32s(0.0); 2]; Q];
        for query in 0..Q {
            factors[query] = [simd.splat_f32s(moments.sums[query]), simd.splat_f32s(moments.weights[query])];
        }
        let (keep, squares) = (simd.splat_u32s(!self.tag), simd.splat_f32s(moments.squares));
        let vectors: &[S::f32s] = bytemuck::cast_slice(&self.rows);
        let stride = (2 * Q + 1) * parts;
        for (block, scores) in
            vectors.chunks_exact(stride * self.per_region).zip(scores.chunks_exact_mut(parts))
        {
            for part in 0..parts {
                let mut least = simd.splat_f32s(f32::MAX);
                for rows in block.chunks_exact(stride) {
                    let mut sums = [squares, simd.splat_f32s(0.0)];
                    for query in 0..Q {
                        for power in 0..2 {
                            let row = rows[(1 + 2 * query + power) * parts + part];
                            sums[power] = simd.mul_add_e_f32s(factors[query][power], row, sums[power]);
                        }
                    }
                    let score = simd.and_u32s(bytemuck::cast(simd.add_f32s(sums[0], sums[1])), keep);
                    least =
                        simd.min_f32s(least, bytemuck::cast(simd.or_u32s(score, bytemuck::cast(rows[part]))));
                }
                scores[part] = least;
            }
        }
    }
}

/// All that squared error needs of a problem: per query the weight and weighted sum, and the sum of squares.
struct Moments<const Q: usize> {
    weights: [f32; Q],
    sums: [f32; Q],
    squares: f32,
}

impl<const Q: usize> Moments<Q> {
    #[inline(always)]
    fn of(problems: &Problems, problem: usize) -> Self {
        let (weights, values) = problems.terms(problem);
        let mut moments = Self { weights: [0.0; Q], sums: [0.0; Q], squares: 0.0 };
        let mut squares = [0.0; Q];
        if problems.shape.compact {
            let (weights, values) = (&weights[..Q], &values[..Q]);
            for query in 0..Q {
                moments.weights[query] = weights[query] as f32;
                moments.sums[query] = (weights[query] * values[query]) as f32;
                squares[query] = moments.sums[query] * values[query] as f32;
            }
        } else {
            for (query, terms) in problems.shape.ranges.iter().enumerate() {
                for term in terms.clone() {
                    moments.weights[query] += weights[term] as f32;
                    moments.sums[query] += (weights[term] * values[term]) as f32;
                    squares[query] += (weights[term] * values[term] * values[term]) as f32;
                }
            }
        }
        moments.squares = squares.iter().sum();
        moments
    }
}

/// Scans a grid for some problems, and reports each one's best point, or that of every region.
pub struct Scan<'a, F> {
    pub grid: &'a Grid,
    pub problems: &'a Problems<'a>,
    pub chosen: &'a [usize],
    pub every_region: bool,
    pub report: F,
}

impl<F: FnMut(usize, Start)> Scan<'_, F> {
    #[inline(always)]
    fn run<S: Simd, const Q: usize>(mut self, simd: S) {
        let grid = self.grid;
        let regions = (grid.points.len() / grid.size).div_ceil(grid.per_region);
        let mut scores = vec![simd.splat_f32s(0.0); regions.next_multiple_of(WIDTH) / S::F32_LANES];
        for &problem in self.chosen {
            grid.scan(simd, &Moments::<Q>::of(self.problems, problem), &mut scores);
            if self.every_region {
                for &score in &bytemuck::cast_slice(&scores)[..regions] {
                    (self.report)(problem, grid.start(score));
                }
            } else {
                let mut least = scores[0];
                for &score in &scores[1..] {
                    least = simd.min_f32s(least, score);
                }
                (self.report)(problem, grid.start(simd.reduce_min_f32s(least)));
            }
        }
    }
}

impl<F: FnMut(usize, Start)> WithSimd for Scan<'_, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        match self.problems.shape.ranges.len() {
            crate::models::TASKS => self.run::<S, { crate::models::TASKS }>(simd),
            count if count == DISTINCT.len() => self.run::<S, { DISTINCT.len() }>(simd),
            _ => self.run::<S, { EVERY_QUERY.len() }>(simd),
        }
    }
}
