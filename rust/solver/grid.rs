//! Starting points: predictions on a grid, computed once, and the best point of each region.

use std::sync::{Arc, Mutex, PoisonError};

use bytemuck::{Pod, Zeroable};
use pulp::{Simd, WithSimd};

use super::loss::{DISTINCT, Shape};
use super::problems::{BLOCK, Problems};
use crate::models::{EVERY_QUERY, Model, TASKS};

/// How a grid cuts each parameter's range: into zones, each with equally many positions from 0 to 1.
/// A region is one zone of every parameter.
pub type Zones = &'static [&'static [f64]];

pub struct Grid {
    /// The parameters of each point, region after region.
    points: Vec<f64>,
    size: usize,
    regions: usize,
    per_region: usize,
    /// For each point and query, -2 times the prediction and its square. Single precision is enough.
    factors: Vec<[f32; 2]>,
}

/// The best point of a region, and its squared error to three digits.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Start(pub f32);

impl Start {
    /// The low bits of the error hold the point's place in its region, so that one minimum finds both.
    const PLACE: u32 = (1 << 12) - 1;

    pub fn error(self) -> f64 {
        f64::from(self.0)
    }
}

/// For a block of problems, their starts in one region.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Starts(pub [Start; BLOCK]);

impl Grid {
    /// The grid for `shape`, built on first use.
    pub fn shared(shape: &Shape, zones: Zones) -> Arc<Self> {
        type Key = (Model, bool, Zones);
        static GRIDS: Mutex<Vec<(Key, Arc<Grid>)>> = Mutex::new(Vec::new());
        let key = (shape.model, shape.compact, zones);
        let grids = || GRIDS.lock().unwrap_or_else(PoisonError::into_inner);
        let known = grids().iter().find(|entry| entry.0 == key).map(|entry| entry.1.clone());
        known.unwrap_or_else(|| {
            let grid = Arc::new(Self::new(shape, zones));
            grids().push((key, grid.clone()));
            grid
        })
    }

    fn new(shape: &Shape, zones: Zones) -> Self {
        let model = &shape.model;
        let size = model.parameters.len();
        let digit = |number: usize, base: usize, place: usize| number / base.pow(place as u32) % base;
        let (regions, per_region) = (zones.len().pow(size as u32), zones[0].len().pow(size as u32));
        assert!(per_region <= Start::PLACE as usize + 1);
        let mut points = Vec::with_capacity(regions * per_region * size);
        for point in 0..regions * per_region {
            points.extend(model.parameters.iter().enumerate().map(|(k, parameter)| {
                let zone = zones[digit(point / per_region, zones.len(), k)];
                parameter.at(zone[digit(point, zone.len(), k)])
            }));
        }
        let predictions = model.predict(&points).into_iter().enumerate();
        let used = predictions.filter(|(index, _)| !shape.compact || DISTINCT.contains(&(index % TASKS)));
        let factors = used.map(|(_, value)| [(-2.0 * value) as f32, (value * value) as f32]).collect();
        Self { points, size, regions, per_region, factors }
    }

    pub fn factors<const Q: usize>(&self) -> &[[[f32; 2]; Q]] {
        self.factors.as_chunks().0
    }

    pub fn regions(&self) -> usize {
        self.regions
    }

    /// The parameters at `start`, which came from `region`.
    pub fn point(&self, region: usize, start: Start) -> &[f64] {
        let place = (start.0.to_bits() & Start::PLACE) as usize;
        &self.points[(region * self.per_region + place) * self.size..][..self.size]
    }
}

/// Finds, for each block of problems and each region in turn, the points of least squared error.
pub struct Scan<'a>(pub &'a Grid, pub &'a Problems<'a>);

impl Scan<'_> {
    #[inline(always)]
    fn run<S: Simd, const Q: usize>(self, simd: S) -> Vec<Starts> {
        let Self(grid, problems) = self;
        let terms = problems.shape.terms();
        let mut starts = vec![Starts::zeroed(); problems.count.div_ceil(BLOCK) * grid.regions];
        for (rows, starts) in problems.rows.chunks(2 * terms).zip(starts.chunks_mut(grid.regions)) {
            // Squared error needs only each query's weighted sum and weight, and the sum of squares.
            let (mut moments, mut squares) = ([[[0.0f32; BLOCK]; 2]; Q], [0.0f32; BLOCK]);
            for ([sums, totals], range) in moments.iter_mut().zip(&problems.shape.ranges) {
                for term in range.clone() {
                    let (weights, values) = (rows[term].0, rows[terms + term].0);
                    for lane in 0..BLOCK {
                        let (weight, value) = (weights[lane] as f32, values[lane] as f32);
                        totals[lane] += weight;
                        sums[lane] += weight * value;
                        squares[lane] += weight * value * value;
                    }
                }
            }
            for part in 0..BLOCK / S::F32_LANES {
                let squares = S::as_simd_f32s(&squares).0[part];
                let mut vectors = [[squares; 2]; Q];
                for query in 0..Q {
                    for power in 0..2 {
                        vectors[query][power] = S::as_simd_f32s(&moments[query][power]).0[part];
                    }
                }
                let regions = grid.factors::<Q>().chunks(grid.per_region);
                for (points, starts) in regions.zip(&mut *starts) {
                    bytemuck::cast_slice_mut(&mut starts.0)[part] = least(simd, points, &vectors, squares);
                }
            }
        }
        starts
    }
}

#[inline(always)]
pub fn least<S: Simd, const Q: usize>(
    simd: S,
    points: &[[[f32; 2]; Q]],
    moments: &[[S::f32s; 2]; Q],
    squares: S::f32s,
) -> S::f32s {
    let mut least = simd.splat_f32s(f32::MAX);
    let mut place = simd.splat_u32s(0);
    for factors in points {
        let mut sums = [squares, simd.splat_f32s(0.0)];
        for query in 0..Q {
            for power in 0..2 {
                sums[power] = simd.mul_add_e_f32s(
                    moments[query][power],
                    simd.splat_f32s(factors[query][power]),
                    sums[power],
                );
            }
        }
        let error =
            simd.and_u32s(bytemuck::cast(simd.add_f32s(sums[0], sums[1])), simd.splat_u32s(!Start::PLACE));
        least = simd.min_f32s(least, bytemuck::cast(simd.or_u32s(error, place)));
        place = simd.add_u32s(place, simd.splat_u32s(1));
    }
    least
}

impl WithSimd for Scan<'_> {
    type Output = Vec<Starts>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<Starts> {
        match self.1.shape.ranges.len() {
            TASKS => self.run::<S, TASKS>(simd),
            count if count == DISTINCT.len() => self.run::<S, { DISTINCT.len() }>(simd),
            _ => self.run::<S, { EVERY_QUERY.len() }>(simd),
        }
    }
}
