//! Starting points: predictions at fixed points, computed once, and the best point of each region.

use pulp::{Arch, Simd, WithSimd};

use super::shape::Shape;
use crate::lanes::{Frames, LANES, Row};
use crate::models::Model;

/// How many points are scanned together, each with its sum in a register.
const GROUP: usize = 8;
/// The low bits of an error hold the point's place in its region, so that one minimum finds both.
const PLACE: u32 = (1 << 12) - 1;

/// How a lattice cuts each parameter's range: into zones, each with equally many positions from 0 to 1.
/// A region is one zone of every parameter.
pub type Zones = &'static [&'static [f64]];

pub struct Grid {
    /// The parameters of each point, region after region.
    points: Vec<f64>,
    size: usize,
    per_region: usize,
    pub regions: usize,
    /// For each group of points and each distinct prediction: -2 times its values, and their squares.
    factors: Vec<[[f32; GROUP]; 2]>,
}

impl Grid {
    pub fn new(model: &Model, points: Vec<f64>, per_region: usize) -> Self {
        let (size, count) = (model.size(), points.len() / model.size());
        assert!(per_region <= PLACE as usize + 1);
        let mut factors = Vec::with_capacity(count.div_ceil(GROUP) * model.distinct);
        for points in points.chunks(64 * LANES * size) {
            let count = points.len() / size;
            let mut frames = Frames::new(count.div_ceil(LANES), size + model.distinct);
            let padded = points.chunks(size).cycle().take(count.next_multiple_of(LANES));
            padded.enumerate().for_each(|(at, point)| frames.write(at, 0, point));
            model.run(&mut frames).expect("the loss, which is larger, was compiled");
            for first in (0..count).step_by(GROUP) {
                factors.extend(frames[first / LANES][size..].iter().map(|row| {
                    let values: [f64; GROUP] = std::array::from_fn(|at| row.get(first % LANES + at));
                    [values.map(|value| (-2.0 * value) as f32), values.map(|value| (value * value) as f32)]
                }));
            }
        }
        Self { points, size, per_region, regions: count / per_region, factors }
    }

    /// Every combination of the positions in `zones`.
    pub fn lattice(model: &Model, zones: Zones) -> Self {
        let size = model.size() as u32;
        let digit = |number: usize, base: usize, place: usize| number / base.pow(place as u32) % base;
        let (regions, per_region) = (zones.len().pow(size), zones[0].len().pow(size));
        let point = |point: usize| {
            model.bounds.iter().enumerate().map(move |(k, bounds)| {
                let zone = zones[digit(point / per_region, zones.len(), k)];
                bounds.at(zone[digit(point, zone.len(), k)])
            })
        };
        Self::new(model, (0..regions * per_region).flat_map(point).collect(), per_region)
    }

    /// Low-discrepancy points, for more parameters than a lattice allows: steps by the square roots of the
    /// primes, crowded towards the ends of each range.
    pub fn scattered(model: &Model, regions: usize, per_region: usize) -> Self {
        let spread = |position: f64| 0.5 - 0.499 * (std::f64::consts::PI * position).cos();
        let primes = (2u32..).filter(|&number| (2..=number.isqrt()).all(|divisor| number % divisor != 0));
        let strides: Vec<f64> = primes.take(model.size()).map(|prime| f64::from(prime).sqrt()).collect();
        let point = |point: usize| {
            let positions = strides.iter().map(move |stride| spread(((1 + point) as f64 * stride).fract()));
            model.bounds.iter().zip(positions).map(|(bounds, position)| bounds.at(position))
        };
        Self::new(model, (0..regions * per_region).flat_map(point).collect(), per_region)
    }

    /// The parameters at `best`, which `scan` gave for `region`.
    #[inline(always)]
    pub fn point(&self, region: usize, best: f32) -> &[f64] {
        let place = ((best.to_bits() & PLACE) as usize).min(self.per_region - 1);
        &self.points[(region * self.per_region + place) * self.size..][..self.size]
    }

    /// For the problems whose terms begin `frame`, the least squared error in each region, to three digits.
    #[inline(always)]
    pub fn scan<'s>(
        &self,
        shape: &Shape,
        frame: &[Row<f32>],
        space: &'s mut Vec<Row<f32>>,
        arch: Arch,
    ) -> &'s [Row<f32>] {
        space.resize(self.regions + 2 * shape.model.distinct, Row::splat(0.0));
        let (best, moments) = space.split_at_mut(self.regions);
        arch.dispatch(Scan { grid: self, shape, frame, moments: moments.as_chunks_mut().0, best });
        best
    }
}

struct Scan<'a> {
    grid: &'a Grid,
    shape: &'a Shape,
    frame: &'a [Row<f32>],
    moments: &'a mut [[Row<f32>; 2]],
    best: &'a mut [Row<f32>],
}

impl WithSimd for Scan<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { grid, shape, frame, moments, best } = self;
        // Squared error needs only each prediction's weighted sum and weight, and the sum of squares.
        let mut squares = Row::splat(0.0);
        moments.fill([squares; 2]);
        for ((&weight, &value), &column) in frame.iter().zip(&frame[shape.terms()..]).zip(&shape.columns) {
            moments[column] = [moments[column][0] + weight * value, moments[column][1] + weight];
            squares += weight * value * value;
        }
        for part in 0..LANES / S::F32_LANES {
            let (mut least, mut place, mut region) = (simd.splat_f32s(f32::MAX), 0, 0);
            for factors in grid.factors.chunks_exact(moments.len()) {
                let mut errors = [S::as_simd_f32s(&squares.0).0[part]; GROUP];
                for (moments, factors) in moments.iter().zip(factors) {
                    for power in 0..2 {
                        let moment = S::as_simd_f32s(&moments[power].0).0[part];
                        for at in 0..GROUP {
                            errors[at] =
                                simd.mul_add_e_f32s(moment, simd.splat_f32s(factors[power][at]), errors[at]);
                        }
                    }
                }
                for error in errors {
                    let error = simd.and_u32s(bytemuck::cast(error), simd.splat_u32s(!PLACE));
                    least = simd.min_f32s(bytemuck::cast(simd.or_u32s(error, simd.splat_u32s(place))), least);
                    place += 1;
                    if place as usize == grid.per_region && region < best.len() {
                        S::as_mut_simd_f32s(&mut best[region].0).0[part] = least;
                        (least, place, region) = (simd.splat_f32s(f32::MAX), 0, region + 1);
                    }
                }
            }
        }
    }
}
