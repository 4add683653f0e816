//! The censored normal likelihood of a cell's ratings, and its slopes along each lane's logits.
//!
//! Ratings inside the scale enter through their count and mean for each lane and distinct prediction. The
//! others are terms, which have lanes of their own: ratings of 0 or 1, and with lapses every rating.

use std::collections::BTreeMap;
use std::f64::consts::{FRAC_1_SQRT_2, LN_2, TAU};
use std::ops::Range;

use pulp::Arch;

use super::Cell;
use crate::circuit::{Circuit, TooLarge, Value, dot};
use crate::lanes::{Frames, Kernel, LANES, Layout, Row};
use crate::models::{Bounds, Model};

/// A parameter is at its bound, to within 2e-9 of its range, beyond this logit.
const WIDEST_LOGIT: f64 = 20.0;
/// The normal density is below 1e-15 beyond this many SDs.
const WIDEST_Z: f64 = 8.5;
/// The normal tail beyond t is exp(-t²/2) u P(u), where u = 4 / (4 + t). This P interpolates at Chebyshev's
/// points, and is right to 4e-9 of the tail for every t from 0 up.
const TAIL: [f64; 12] = [
    0.09973557050615589,
    0.09973545269258258,
    0.09350782212634251,
    0.08092394500840043,
    0.06463609412051598,
    0.03636055144584321,
    0.05009300134114863,
    -0.060786495971721394,
    0.11024469707808746,
    -0.12464850166482695,
    0.06145113345216185,
    -0.01125327047581474,
];
/// A lapse is any of the 101 whole ratings. This is the chance of each end.
const LAPSE_AT_END: f64 = 1.0 / 101.0;

// The rows of a frame of terms. The likelihood of a term is FACTOR times the exponential of EXPONENT.
const PREDICTION: usize = 0;
const RATING: usize = 1;
const WEIGHT: usize = 2;
const PRECISION: usize = 3;
const LAPSE: usize = 4;
const FACTOR: usize = 5;
const EXPONENT: usize = 6;
const BY_PREDICTION: usize = 7;
const BY_LOG_SIGMA: usize = 8;
const BY_LAPSE: usize = 9;

/// A model's compiled likelihood, which every cell and chain shares.
pub struct Kernels {
    forward: Kernel<f64>,
    terms: Kernel<f64>,
    backward: Kernel<f64>,
    columns: Vec<usize>,
    /// The parameters. Before them lie their logits, which the slopes replace.
    values: Range<usize>,
    predictions: Range<usize>,
    /// The terms' slopes along each prediction.
    pulls: Range<usize>,
    counts: Range<usize>,
    means: Range<usize>,
    /// 1 / σ², which the sum of squared errors replaces.
    squares: usize,
    pub(super) lapses: bool,
    pub(super) arch: Arch,
}

impl Kernels {
    /// `model` must be a circuit.
    pub fn new(model: &Model, lapses: bool, arch: Arch) -> Result<Self, TooLarge> {
        let mut layout = Layout::default();
        let [logits, values] = [(); 2].map(|()| layout.rows(model.size()));
        let [predictions, pulls, counts, means] = [(); 4].map(|()| layout.rows(model.distinct));
        let squares = layout.row();

        let circuit = Circuit::default();
        let squash = |(row, bounds): (usize, &Bounds)| {
            let odds_against = (-circuit.input(row)).clamp(-WIDEST_LOGIT, WIDEST_LOGIT).exp(WIDEST_LOGIT);
            bounds.lower + bounds.span() / (1.0 + odds_against)
        };
        let point: Vec<_> = logits.clone().zip(&model.bounds).map(squash).collect();
        let outputs = [point.clone(), model.record(&point)?, vec![circuit.constant(0.0); model.distinct]];
        let forward = Kernel::new(&circuit, (values.start..).zip(outputs.concat()), arch)?;

        let circuit = Circuit::default();
        let [point, pull, count, mean] =
            [&values, &pulls, &counts, &means].map(|at| circuit.inputs(at.clone()));
        let predicted = model.record(&point)?;
        let errors: Vec<_> = predicted.iter().zip(mean).map(|(&predicted, mean)| predicted - mean).collect();
        let sum = dot(&errors.iter().map(|&error| error * error).collect::<Vec<_>>(), &count);
        let height = dot(&pull, &predicted) - 0.5 * circuit.input(squares) * sum;
        let slopes = circuit.jacobian(&[height], &point)?.remove(0);
        let by_logit = slopes.into_iter().zip(point).zip(&model.bounds).map(|((slope, value), bounds)| {
            slope * ((value - bounds.lower) * (bounds.upper - value) * (1.0 / bounds.span()))
        });
        let backward = Kernel::new(&circuit, logits.clone().zip(by_logit).chain([(squares, sum)]), arch)?;

        let circuit = Circuit::default();
        let terms = Kernel::new(&circuit, (FACTOR..).zip(term(&circuit, lapses)), arch)?;
        let columns = model.columns.clone();
        Ok(Self {
            forward,
            terms,
            backward,
            columns,
            values,
            predictions,
            pulls,
            counts,
            means,
            squares,
            lapses,
            arch,
        })
    }

    /// How many parameters the model has.
    pub fn size(&self) -> usize {
        self.values.len()
    }
}

/// The rows from FACTOR on.
fn term(circuit: &Circuit, lapses: bool) -> Vec<Value<'_>> {
    let [prediction, rating, weight, precision, lapse] =
        [PREDICTION, RATING, WEIGHT, PRECISION, LAPSE].map(|row| circuit.input(row));
    // At an end, z is how far the prediction lies beyond it, and the likelihood is Φ(z).
    let scale = rating.above(0.5).choose(precision, -precision);
    let z = (prediction - rating) * scale;
    let t = z.abs();
    let near = t.min(WIDEST_Z);
    let (bell, peak) = ((-0.5 * near * near).exp(0.5 * WIDEST_Z * WIDEST_Z), TAU.sqrt().recip());
    let u = 4.0 / (4.0 + t);
    let ratio = TAIL.iter().rev().fold(circuit.constant(0.0), |sum, &coefficient| (sum + coefficient) * u);
    let tail = ratio * bell;
    if !lapses {
        // Predictions lie within the scale, so z is never above 0. The bell stays apart, lest it underflow.
        let by_z = weight * peak / ratio;
        return vec![ratio, -0.5 * z * z, by_z * scale, -(by_z * z)];
    }
    let (at_end, density) = (rating.at_most(0.0) | rating.at_least(1.0), peak * bell * precision);
    let (attentive, lapsed) =
        (at_end.choose(tail, density), at_end.choose(LAPSE_AT_END, 1.0 - 2.0 * LAPSE_AT_END));
    let factor = attentive + lapse * (lapsed - attentive);
    let share = weight / factor * (1.0 - lapse);
    let by_z = share * at_end.choose(peak * bell, -(z * density));
    let by_log_sigma = -(by_z * z) - at_end.choose(0.0, share * density);
    vec![factor, circuit.constant(0.0), by_z * scale, by_log_sigma, weight / factor * (lapsed - attentive)]
}

/// The natural logarithm of a positive number, to 1e-11, in operations that vectors have.
#[inline(always)]
fn ln(number: f64) -> f64 {
    const TWO_TO_52: f64 = (1u64 << 52) as f64;
    let bits = number.to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let power = f64::from_bits(bits >> 52 | TWO_TO_52.to_bits()) - (TWO_TO_52 + 1023.0);
    let mantissa = f64::from_bits((bits & ((1 << 52) - 1)) + FRAC_1_SQRT_2.to_bits());
    let x = (mantissa - 1.0) / (mantissa + 1.0);
    let series = [9.0, 7.0, 5.0, 3.0, 1.0].iter().fold(2.0 / 11.0, |sum, order| sum * (x * x) + 2.0 / order);
    power * LN_2 + x * series
}

/// The log of the likelihood, and its slopes other than those along the logits.
pub struct Height {
    pub value: f64,
    pub by_log_sigma: f64,
    pub by_lapse: f64,
}

/// One chain's copy of a cell's ratings, with room to work.
pub struct Likelihood<'a> {
    kernels: &'a Kernels,
    lanes: (Frames<f64>, Vec<usize>),
    terms: (Frames<f64>, Vec<usize>),
    /// For each term, its lane and its distinct prediction.
    sources: Vec<(u32, u32)>,
    /// The weight of the ratings that are not terms, and their sum of squares about their means.
    count: f64,
    scatter: f64,
}

impl<'a> Likelihood<'a> {
    pub fn new(kernels: &'a Kernels, cell: &Cell) -> Self {
        let mut lanes = Frames::<f64>::new(cell.levels[0].len().div_ceil(LANES), kernels.squares + 1);
        let (mut weights, mut count, mut scatter) = (BTreeMap::new(), 0.0, 0.0);
        for at in 0..cell.value.len() {
            let (lane, column) = (cell.lane[at] as usize, kernels.columns[cell.query[at] as usize]);
            let (value, weight) = (cell.value[at], cell.weight[at]);
            if kernels.lapses || value <= 0.0 || value >= 1.0 {
                *weights.entry((lane as u32, column as u32, value.to_bits())).or_insert(0.0) += weight;
                continue;
            }
            let (frame, lane) = (&mut lanes[lane / LANES], lane % LANES);
            let (before, mean) = (kernels.counts.start + column, kernels.means.start + column);
            let (error, share) = (value - frame[mean].0[lane], weight / (frame[before].0[lane] + weight));
            (count, scatter) = (count + weight, scatter + weight * (1.0 - share) * error * error);
            frame[before].0[lane] += weight;
            frame[mean].0[lane] += share * error;
        }
        let mut terms = Frames::new(weights.len().div_ceil(LANES), BY_LAPSE + 1);
        for (at, (&(.., rating), &weight)) in weights.iter().enumerate() {
            terms.write(at, RATING, &[f64::from_bits(rating), weight]);
        }
        let sources = weights.keys().map(|&(lane, column, _)| (lane, column)).collect();
        let [lanes, terms] =
            [lanes, terms].map(|frames| (frames.all(), frames)).map(|(all, frames)| (frames, all));
        Self { kernels, lanes, terms, sources, count, scatter }
    }

    /// Sets one parameter's logit in every lane.
    #[inline(always)]
    pub fn set(&mut self, parameter: usize, logits: &[f64]) {
        let (whole, rest) = logits.as_chunks::<LANES>();
        whole.iter().enumerate().for_each(|(frame, logits)| self.lanes.0[frame][parameter].0 = *logits);
        if !rest.is_empty() {
            self.lanes.0[whole.len()][parameter].0[..rest.len()].copy_from_slice(rest);
        }
    }

    /// The slopes along one parameter's logits, after `evaluate`.
    #[inline(always)]
    pub fn slopes(&self, parameter: usize, slopes: &mut [f64]) {
        let (whole, rest) = slopes.as_chunks_mut::<LANES>();
        whole.iter_mut().enumerate().for_each(|(frame, slopes)| *slopes = self.lanes.0[frame][parameter].0);
        if !rest.is_empty() {
            rest.copy_from_slice(&self.lanes.0[whole.len()][parameter].0[..rest.len()]);
        }
    }

    /// One lane's parameters, after `evaluate`.
    pub fn values(&self, lane: usize) -> impl Iterator<Item = f64> {
        self.lanes.0.read(lane, self.kernels.values.clone())
    }

    /// The likelihood at the logits that were set, which it uses up.
    #[inline(always)]
    pub fn evaluate(&mut self, sigma: f64, lapse: f64) -> Height {
        let (kernels, (lanes, all), (terms, all_terms)) = (self.kernels, &mut self.lanes, &mut self.terms);
        kernels.forward.run(lanes, all);
        for (frame, sources) in self.sources.chunks(LANES).enumerate() {
            let frame = &mut terms[frame];
            (frame[PRECISION], frame[LAPSE]) = (Row::splat(1.0 / sigma), Row::splat(lapse));
            for (prediction, &(lane, column)) in frame[PREDICTION].0.iter_mut().zip(sources) {
                let (lane, row) = (lane as usize, kernels.predictions.start + column as usize);
                *prediction = lanes[lane / LANES][row].0[lane % LANES];
            }
        }
        kernels.terms.run(terms, all_terms);
        let [mut value, mut by_log_sigma, mut by_lapse, mut squares] = [Row::<f64>::splat(0.0); 4];
        for (frame, sources) in self.sources.chunks(LANES).enumerate() {
            let frame = &terms[frame];
            value += frame[WEIGHT] * (Row::from_fn(|at| ln(frame[FACTOR].0[at])) + frame[EXPONENT]);
            (by_log_sigma, by_lapse) = (by_log_sigma + frame[BY_LOG_SIGMA], by_lapse + frame[BY_LAPSE]);
            for (slope, &(lane, column)) in frame[BY_PREDICTION].0.iter().zip(sources) {
                let (lane, row) = (lane as usize, kernels.pulls.start + column as usize);
                lanes[lane / LANES][row].0[lane % LANES] += slope;
            }
        }
        let precision = 1.0 / (sigma * sigma);
        all.iter().for_each(|&frame| lanes[frame][kernels.squares] = Row::splat(precision));
        kernels.backward.run(lanes, all);
        all.iter().for_each(|&frame| squares += lanes[frame][kernels.squares]);
        let total = |row: Row<f64>| row.0.iter().sum::<f64>();
        let misfit = (total(squares) + self.scatter) * precision;
        Height {
            value: total(value) - 0.5 * misfit - self.count * sigma.ln(),
            by_log_sigma: total(by_log_sigma) + misfit - self.count,
            by_lapse: total(by_lapse),
        }
    }
}
