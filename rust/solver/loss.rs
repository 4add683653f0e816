//! The loss at a trial point, with its gradient and Gauss-Newton curvature.

use pulp::Arch;

use super::shape::Shape;
use crate::circuit::{Circuit, TooLarge, Value};
use crate::lanes::{Float, Frames, Kernel, LANES};

/// The curvature is summed in squares of this many parameters a side, whose sums stay in registers.
const TILE: usize = 4;

/// Each version of the mutation sampler's loss is for chains shorter than one of these.
const CHAIN_LIMITS: [f64; 7] = [8.0, 16.0, 24.0, 32.0, 40.0, 52.0, f64::MAX];

/// The loss, recorded.
pub struct Recorded<'a> {
    circuit: &'a Circuit,
    /// What fills the rows `height`, `slope` and `curvature`, in that order. The mutation sampler's has
    /// several versions, each right for a last parameter up to some limit, so that short chains cost less.
    versions: Vec<(f64, Vec<Value<'a>>)>,
    /// For each parameter, whether any prediction depends on it.
    pub matters: Vec<bool>,
}

impl<'a> Recorded<'a> {
    pub fn new(circuit: &'a Circuit, shape: &Shape) -> Result<Self, TooLarge> {
        let (model, size) = (&shape.model, shape.model.size());
        let (mut versions, mut matters) = (Vec::new(), Vec::new());
        for &limit in if model.has_kinks() { &CHAIN_LIMITS[..] } else { &[f64::MAX] } {
            let (predictions, slopes) = if model.is_circuit() {
                let parameters = circuit.inputs(shape.rows.trial.clone());
                let predictions = model.record_up_to(&parameters, limit as usize)?;
                let slopes = circuit.jacobian(&predictions, &parameters)?;
                (predictions, slopes)
            } else {
                let given = circuit.inputs(shape.rows.given.clone());
                let (predictions, slopes) = given.split_at(model.distinct);
                (predictions.to_vec(), slopes.chunks(size).map(<[_]>::to_vec).collect())
            };
            matters = (0..size).map(|k| slopes.iter().any(|slopes| !slopes[k].vanishes())).collect();
            versions.push((limit, record(circuit, shape, &predictions, &slopes)?));
        }
        Ok(Self { circuit, versions, matters })
    }

    /// The loss alone, or with its derivatives.
    pub fn compile<T: Float>(
        &self,
        shape: &Shape,
        derivatives: bool,
        arch: Arch,
    ) -> Result<Loss<T>, TooLarge> {
        let version = |(limit, outputs): &(f64, Vec<Value<'a>>)| {
            let outputs = outputs.iter().copied().take(if derivatives { usize::MAX } else { 1 });
            Ok((*limit, Kernel::new(self.circuit, (shape.rows.height..).zip(outputs), arch)?))
        };
        self.versions.iter().map(version).collect::<Result<_, _>>().map(Loss)
    }
}

fn record<'a>(
    circuit: &'a Circuit,
    shape: &Shape,
    predictions: &[Value<'a>],
    slopes: &[Vec<Value<'a>>],
) -> Result<Vec<Value<'a>>, TooLarge> {
    let (model, rows, size, zero) = (&shape.model, &shape.rows, shape.model.size(), circuit.constant(0.0));
    let (mut loss, mut pulls, mut stiffness) = (zero, vec![zero; model.distinct], vec![zero; model.distinct]);
    for ((weight, value), &column) in rows.weights.clone().zip(rows.values.clone()).zip(&shape.columns) {
        let (weight, error) = (circuit.input(weight), predictions[column] - circuit.input(value));
        let (capped, bend) = match shape.delta {
            None => (error, circuit.constant(1.0)),
            // The linear part has no curvature; a little keeps the step finite.
            Some(delta) => (error.clamp(-delta, delta), error.abs().at_most(delta).choose(1.0, 0.1 * delta)),
        };
        loss = loss + weight * capped * (error + error - capped);
        pulls[column] = pulls[column] + weight * capped;
        stiffness[column] = stiffness[column] + weight * bend;
    }

    let mut gradient = vec![zero; size];
    let mut curvature: Vec<Vec<Value>> = (0..size).map(|row| vec![zero; row + 1]).collect();
    for top in (0..size).step_by(TILE) {
        for left in (0..=top).step_by(TILE) {
            circuit.room_for(0)?;
            for (query, slopes) in slopes.iter().enumerate() {
                for row in (top..size.min(top + TILE)).filter(|&row| slopes[row] != zero) {
                    if left == 0 {
                        gradient[row] = gradient[row] + pulls[query] * slopes[row];
                    }
                    let scaled = stiffness[query] * slopes[row];
                    for column in left..(row + 1).min(left + TILE) {
                        curvature[row][column] = curvature[row][column] + scaled * slopes[column];
                    }
                }
            }
        }
    }
    Ok([vec![loss], gradient, curvature.concat()].concat())
}

/// The loss, ready to run.
pub struct Loss<T>(Vec<(f64, Kernel<T>)>);

impl<T: Float> Loss<T> {
    #[inline]
    pub fn evaluate(&self, shape: &Shape, frames: &mut Frames<T>, chosen: &[usize]) {
        let (model, rows) = (&shape.model, &shape.rows);
        if !model.is_circuit() {
            let problems = || chosen.iter().flat_map(|frame| frame * LANES..(frame + 1) * LANES);
            let points =
                problems().flat_map(|problem| frames.read(problem, rows.trial.clone()).zip(&model.bounds));
            let points: Vec<f64> = points.map(|(value, bounds)| bounds.clamp(value)).collect();
            let table = model.differentiate(&points).expect("a function needs no circuit");
            problems()
                .zip(table.chunks(rows.given.len()))
                .for_each(|(at, row)| frames.write(at, rows.given.start, row));
        }
        if let [(_, kernel)] = &self.0[..] {
            return kernel.run(frames, chosen);
        }
        for &frame in chosen {
            let longest = frames[frame][rows.trial.end - 1]
                .0
                .iter()
                .fold(0.0, |most, length| length.to_f64().max(most));
            let version = self.0.iter().find(|version| longest < version.0).unwrap_or(&self.0[0]);
            version.1.run(frames, &[frame]);
        }
    }
}
