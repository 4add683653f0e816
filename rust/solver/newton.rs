//! Newton's method in single precision, which settles the easy problems.
//!
//! It takes plain Newton steps, all lanes together, and backs up where the loss rises. An answer is kept
//! only where they converge, and needs no rival starts only where the fit is close and well determined.

use pulp::Arch;

use super::descent::Outputs;
use super::shape::Shape;
use super::step::{Matrix, any, each, pressed};
use crate::circuit::{Circuit, TooLarge, dot};
use crate::lanes::{Float, Frames, Kernel, Row};
use crate::models::Model;

const DAMPING: f64 = 1e-4;

pub struct Newton {
    /// With the curvature as it is, and corrected.
    steps: [Kernel<f32>; 2],
    doubt: Kernel<f32>,
}

impl Newton {
    pub const MOST_STEPS: usize = 10;

    pub fn new(shape: &Shape, matters: &[bool], arch: Arch) -> Result<Self, TooLarge> {
        let [early, late, doubting] = [(); 3].map(|()| Circuit::default());
        Ok(Self {
            steps: [
                Kernel::new(&early, step(&early, shape, false), arch)?,
                Kernel::new(&late, step(&late, shape, true), arch)?,
            ],
            doubt: Kernel::new(&doubting, doubt(&doubting, shape, matters)?, arch)?,
        })
    }

    /// Readies every lane to descend from `trial`, until a step promises less than `tolerance`.
    #[inline(always)]
    pub fn start(&self, shape: &Shape, frames: &mut Frames<f32>, chosen: &[usize], tolerance: f64) {
        let rows = &shape.rows;
        for &frame in chosen {
            let frame = &mut frames[frame];
            frame[rows.running] = Row([f32::from_bool(true); _]);
            (frame[rows.tolerance], frame[rows.loss]) = (Row::splat(tolerance), Row::splat(f64::INFINITY));
            for (point, trial) in rows.point.clone().zip(rows.trial.clone()) {
                frame[point] = frame[trial];
            }
        }
    }

    /// Once the loss is evaluated, takes a step to `target`, with the curvature `corrected` along the step
    /// before if asked. Keeps in `chosen` the frames that have a lane `running`, and says whether any has.
    #[inline(always)]
    pub fn step(
        &self,
        shape: &Shape,
        frames: &mut Frames<f32>,
        chosen: &mut Vec<usize>,
        corrected: bool,
    ) -> bool {
        self.steps[usize::from(corrected)].run(frames, chosen);
        frames.retain(chosen, shape.rows.running);
        !chosen.is_empty()
    }

    /// After the last step, marks as `doubtful` the lanes that still run, or whose fit needs rival starts.
    pub fn doubt(&self, frames: &mut Frames<f32>, chosen: &[usize]) {
        self.doubt.run(frames, chosen);
    }
}

fn step<'a>(circuit: &'a Circuit, shape: &Shape, corrected: bool) -> Outputs<'a> {
    let (rows, bounds, size) = (&shape.rows, &shape.model.bounds, shape.model.size());
    let [trial, point, target, slope, gradient] =
        [&rows.trial, &rows.point, &rows.target, &rows.slope, &rows.gradient]
            .map(|rows| circuit.inputs(rows.clone()));
    let [running, height, loss, tolerance] =
        [rows.running, rows.height, rows.loss, rows.tolerance].map(|row| circuit.input(row));
    let moved = each(size, |k| trial[k] - point[k]);

    let mut curvature = Matrix::read(circuit, rows.curvature.clone(), size);
    (0..size).for_each(|k| curvature.0[k][k] = curvature.0[k][k] + DAMPING / bounds[k].span().powi(2));
    if corrected {
        curvature.correct(&moved, &each(size, |k| slope[k] - gradient[k]), running);
    }
    let free = each(size, |k| pressed(bounds[k], trial[k], slope[k]).choose(0.0, 1.0));
    let step = curvature.factor(&free).solve(&slope);
    // A rise within rounding error is no rise.
    let better = height.at_most(1.00001 * loss + 1e-9);
    let goes_on = running.unless(better & dot(&slope, &step).abs().below(tolerance));

    let mut outputs = vec![(rows.running, goes_on), (rows.loss, better.choose(height, loss))];
    for k in 0..size {
        let onward = (trial[k] - step[k]).clamp(bounds[k].lower, bounds[k].upper);
        let reached = better.choose(onward, point[k] + 0.3 * moved[k]);
        // A lane that has converged stays put, so it is judged alike however long its neighbours take.
        outputs.extend([
            (rows.target.start + k, running.choose(reached, target[k])),
            (rows.trial.start + k, goes_on.choose(reached, trial[k])),
            (rows.point.start + k, better.choose(trial[k], point[k])),
            (rows.gradient.start + k, better.choose(slope[k], gradient[k])),
        ]);
    }
    outputs
}

/// Other optima arise from large residuals, from flat directions, from missing queries, and in the corners
/// where a prediction is a ratio of two vanishing numbers. The thresholds were tuned on seeded problems;
/// `benches/accuracy.py` checks them on others.
fn doubt<'a>(circuit: &'a Circuit, shape: &Shape, matters: &[bool]) -> Result<Outputs<'a>, TooLarge> {
    let (rows, bounds, size) = (&shape.rows, &shape.model.bounds, shape.model.size());
    let (point, loss, zero) =
        (circuit.inputs(rows.trial.clone()), circuit.input(rows.height), circuit.constant(0.0));
    // Single precision cannot hold every weight, and then the steps have not found an optimum.
    let total = circuit.input(rows.total);
    let running = circuit.input(rows.running) | !(total.above(1e-15) & total.below(1e15));
    let mut doubts = vec![running, !loss.below(0.02)];

    let distance = |(k, end): End| (point[k] - bounds[k].at(end)) * ((1.0 - 2.0 * end) / bounds[k].span());
    let corners =
        corners(&shape.model)?.into_iter().map(|[first, second]| distance(first) + distance(second));
    doubts.extend(
        corners.reduce(|near, corner| near.min(corner)).map(|near| (near * near).at_most(2e-4 + 8.0 * loss)),
    );

    let slight = 0.08 / shape.terms() as f64;
    let missing = rows
        .weights
        .clone()
        .fold(zero, |count, row| count + circuit.input(row).below(slight).choose(1.0, 0.0));
    doubts.push(missing.above((shape.terms() as f64 / 8.0).max(1.0)));

    let mut curvature = Matrix::read(circuit, rows.curvature.clone(), size);
    (0..size).filter(|&k| !matters[k]).for_each(|k| curvature.0[k][k] = circuit.constant(1e9));
    let factors = curvature.factor(&vec![circuit.constant(1.0); size]);
    let loosest = if size <= 3 { 0.6 } else { 0.15 };
    for k in 0..size {
        let variance = factors.variance(k);
        doubts.push(
            !(variance.above(0.0) & (variance * (loss + 0.001)).below(loosest * bounds[k].span().powi(2))),
        );
    }
    Ok(vec![(rows.running, running), (rows.doubtful, any(&doubts))])
}

/// A parameter, and 0 for its lower bound or 1 for its upper.
type End = (usize, f64);

/// The pairs of bounds near which some prediction depends on which is nearer.
fn corners(model: &Model) -> Result<Vec<[End; 2]>, TooLarge> {
    let ends: Vec<End> = (0..model.size()).flat_map(|k| [(k, 0.0), (k, 1.0)]).collect();
    let pairs = ends.iter().flat_map(|&first| ends.iter().map(move |&second| [first, second]));
    let mut corners = Vec::new();
    let pairs: Vec<_> = pairs.filter(|[first, second]| first.0 < second.0).collect();
    for pairs in pairs.chunks(256) {
        let mut points = Vec::new();
        for (pair, gaps) in pairs.iter().flat_map(|pair| [(pair, [0.0, 1e-4]), (pair, [1e-4, 0.0])]) {
            let mut positions = vec![0.4; model.size()];
            pair.iter().zip(gaps).for_each(|(&(k, end), gap)| positions[k] = (end - gap).abs());
            points.extend(model.bounds.iter().zip(positions).map(|(bounds, position)| bounds.at(position)));
        }
        for (&pair, answers) in pairs.iter().zip(model.predict(&points)?.chunks(2 * model.columns.len())) {
            let (first, second) = answers.split_at(model.columns.len());
            corners.extend(first.iter().zip(second).any(|(a, b)| (a - b).abs() > 0.05).then_some(pair));
        }
    }
    Ok(corners)
}
