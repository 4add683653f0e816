//! One step of Levenberg-Marquardt within bounds, in each lane.

use pulp::Arch;

use super::loss::{Loss, Recorded};
use super::shape::Shape;
use super::step::{Matrix, any, each, pressed, room};
use crate::circuit::{Circuit, TooLarge, Value, dot};
use crate::lanes::{Float, Frames, Kernel};

const FIRST_DAMPING: f64 = 1e-3;
const LEAST_DAMPING: f64 = 1e-10;
const MOST_STEPS: f64 = 300.0;

/// Rows, and what to write to them.
pub type Outputs<'a> = Vec<(usize, Value<'a>)>;

pub struct Descent<T> {
    loss: Loss<T>,
    judge: Kernel<T>,
    minimise: Kernel<T>,
    propose: Kernel<T>,
    pub arch: Arch,
}

impl<T: Float> Descent<T> {
    pub fn new(shape: &Shape, loss: &Recorded, arch: Arch) -> Result<Self, TooLarge> {
        let circuits = [(); 3].map(|()| Circuit::default());
        Ok(Self {
            arch,
            loss: loss.compile(shape, true, arch)?,
            judge: Kernel::new(&circuits[0], judge(&circuits[0], shape, T::EPSILON), arch)?,
            minimise: Kernel::new(&circuits[1], minimise(&circuits[1], shape), arch)?,
            propose: Kernel::new(&circuits[2], propose(&circuits[2], shape), arch)?,
        })
    }

    pub fn loss(&self) -> &Loss<T> {
        &self.loss
    }

    /// Evaluates `trial`, and moves there and proposes a step, or else backs up towards `point`.
    /// `unsettled` is working space.
    #[inline(always)]
    pub fn advance(
        &self,
        shape: &Shape,
        frames: &mut Frames<T>,
        chosen: &[usize],
        unsettled: &mut Vec<usize>,
    ) {
        self.loss.evaluate(shape, frames, chosen);
        self.judge.run(frames, chosen);
        chosen.clone_into(unsettled);
        for _ in 0..shape.model.size() + 2 {
            self.minimise.run(frames, unsettled);
            frames.retain(unsettled, shape.rows.running);
            if unsettled.is_empty() {
                break;
            }
        }
        self.propose.run(frames, chosen);
    }
}

/// Accepts or rejects the trial point, and sets up the damped quadratic around it.
fn judge<'a>(circuit: &'a Circuit, shape: &Shape, epsilon: f64) -> Outputs<'a> {
    let (rows, bounds, size) = (&shape.rows, &shape.model.bounds, shape.model.size());
    let [trial, point, gradient, slope] =
        [&rows.trial, &rows.point, &rows.gradient, &rows.slope].map(|rows| circuit.inputs(rows.clone()));
    let [loss, height, age, damping] =
        [rows.loss, rows.height, rows.age, rows.damping].map(|row| circuit.input(row));

    let fresh = age.at_most(0.0);
    let better = fresh | height.at_most(loss);
    let (eased, stiffened) = ((0.2 * damping).max(LEAST_DAMPING), (10.0 * damping).max(FIRST_DAMPING));
    let damping = fresh.choose(FIRST_DAMPING, better.choose(eased, stiffened));

    // What a lane held before its descent began must not leak into it.
    let moved = each(size, |k| fresh.choose(0.0, trial[k] - point[k]));
    let turned = each(size, |k| fresh.choose(0.0, slope[k] - gradient[k]));
    let mut curvature = Matrix::read(circuit, rows.curvature.clone(), size);
    curvature.correct(&moved, &turned, height.above(0.8 * loss));
    for k in 0..size {
        // Near a corner the diagonal is huge, and damping in proportion would hide the way out.
        let diagonal = curvature.0[k][k];
        let scale = diagonal.min(bounds[k].span().powi(-2));
        curvature.0[k][k] = 1e-30 + diagonal * (1.0 + 32.0 * epsilon) + scale * damping;
    }

    let mut outputs =
        vec![(rows.better, better), (rows.damping, damping), (rows.loss, better.choose(height, loss))];
    outputs.extend(rows.curvature.clone().zip(curvature.0.concat()));
    for k in 0..size {
        outputs.extend([
            (rows.point.start + k, better.choose(trial[k], point[k])),
            (rows.gradient.start + k, better.choose(slope[k], gradient[k])),
            (rows.slope.start + k, better.choose(slope[k], 0.0)),
            (rows.free.start + k, better.unless(pressed(bounds[k], trial[k], slope[k])).choose(1.0, 0.0)),
            (rows.moved.start + k, moved[k]),
            (rows.target.start + k, trial[k]),
        ]);
    }
    outputs
}

/// One round towards the least point of the quadratic within bounds, by active sets: go as far as the first
/// bound and hold that parameter there, or let go of one that is pulled inward. Clipping the step instead
/// would spoil the ratios near a corner.
fn minimise<'a>(circuit: &'a Circuit, shape: &Shape) -> Outputs<'a> {
    let (rows, bounds, size) = (&shape.rows, &shape.model.bounds, shape.model.size());
    let [target, slope, free] =
        [&rows.target, &rows.slope, &rows.free].map(|rows| circuit.inputs(rows.clone()));
    let curvature = Matrix::read(circuit, rows.curvature.clone(), size);
    let step = curvature.factor(&free).solve(&slope);
    let step = each(size, |k| free[k].above(0.0).choose(step[k], 0.0));
    let change = curvature.times(&step);

    let reached = each(size, |k| target[k] - step[k]);
    let end = each(size, |k| reached[k].clamp(bounds[k].lower, bounds[k].upper));
    let crosses = each(size, |k| reached[k].below(bounds[k].lower) | reached[k].above(bounds[k].upper));
    let mut unsettled = any(&crosses);
    let released = each(size, |k| {
        let pulled = free[k].at_most(0.0) & (slope[k] - change[k]).abs().above(0.0);
        let released = pulled.unless(unsettled | pressed(bounds[k], end[k], slope[k] - change[k]));
        unsettled = unsettled | released;
        released
    });
    let shares = each(size, |k| crosses[k].choose((target[k] - end[k]) / step[k], 1.0));
    let share = shares.iter().fold(shares[0], |least, &share| least.min(share));

    let mut outputs = vec![(rows.running, unsettled)];
    for k in 0..size {
        let arrives = shares[k].at_most(share);
        let partway = (target[k] - share * step[k]).clamp(bounds[k].lower, bounds[k].upper);
        let goes_on = unsettled.unless(arrives & crosses[k]);
        // A settled lane has nothing free and no slope, so further rounds leave it as it is.
        outputs.extend([
            (rows.target.start + k, arrives.choose(end[k], partway)),
            (rows.free.start + k, released[k].choose(1.0, goes_on.choose(free[k], 0.0))),
            (rows.slope.start + k, unsettled.choose(slope[k] - share * change[k], 0.0)),
        ]);
    }
    outputs
}

/// Picks the next trial point, and says whether the descent has ended.
fn propose<'a>(circuit: &'a Circuit, shape: &Shape) -> Outputs<'a> {
    let (rows, bounds, size) = (&shape.rows, &shape.model.bounds, shape.model.size());
    let [point, gradient, known, moved, target] =
        [&rows.point, &rows.gradient, &rows.known, &rows.moved, &rows.target]
            .map(|rows| circuit.inputs(rows.clone()));
    let [loss, bar, age, better, tolerance] =
        [rows.loss, rows.bar, rows.age, rows.better, rows.tolerance].map(|row| circuit.input(row));

    let trial = each(size, |k| better.choose(target[k], point[k] + 0.3 * moved[k]));
    let step = each(size, |k| trial[k] - point[k]);
    let promise = -dot(&gradient, &step);

    // A rival ends early if it is hopeless, or has joined the best fit.
    let behind = loss - bar;
    let apart = each(size, |k| (trial[k] - known[k]).abs().above(1e-7 + 0.3 * room(bounds[k], known[k])));
    let beaten = (0.9 * promise).below(behind).unless(any(&apart)) | promise.below(0.01 * behind);
    let ended = !promise.above(tolerance) | age.above(MOST_STEPS) | (better & beaten);

    // The last step is taken unchecked, which saves an evaluation. That is safe only if it is short
    // beside the distance to a bound, near which predictions hang on ratios of tiny numbers. A
    // rough fit takes more of a risk, as its last step is a larger part of the way.
    let safety = tolerance.above(1e-7).choose(3.0, 100.0);
    let long = !better | any(&each(size, |k| !(safety * step[k].abs()).at_most(room(bounds[k], point[k]))));
    let mut outputs = vec![(rows.ended, ended), (rows.age, age + 1.0)];
    outputs.extend(rows.trial.clone().zip(each(size, |k| (ended & long).choose(point[k], trial[k]))));
    outputs
}
