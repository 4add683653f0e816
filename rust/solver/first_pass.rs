//! Takes every problem through Newton's steps, straight from the caller's arrays and back.

use super::intake::Intake;
use super::loss::Loss;
use super::newton::Newton;
use super::search::ROUGH;
use super::{GROUP, InvalidProblem, Solver};
use crate::lanes::{Float, Frames, LANES, Row};

/// A problem that needs the full search.
pub struct Doubtful {
    pub problem: usize,
    pub loss: f64,
    /// Whether the steps reached an optimum, though perhaps not the best.
    pub converged: bool,
}

impl Solver {
    /// Writes where the steps lead for every problem, and lists those that they leave in doubt.
    #[inline(always)]
    pub(super) fn first_pass(
        &self,
        mut intake: Intake<f32>,
        loss: &Loss<f32>,
        newton: &Newton,
        fitted: &mut [f64],
    ) -> Result<Vec<Doubtful>, InvalidProblem> {
        let (shape, count) = (&self.shape, intake.len());
        let (rows, size, middle) = (&shape.rows, shape.model.size(), shape.model.middle());
        let mut frames = Frames::new(count.div_ceil(LANES).min(GROUP), rows.depth);
        let (all, mut chosen, mut left) = (frames.all(), Vec::new(), Vec::new());
        for first in (0..count).step_by(LANES * GROUP) {
            let all = &all[..(count - first).div_ceil(LANES).min(GROUP)];
            // The numbers for two groups on are asked for a few at a time, or the requests would be dropped.
            let mut ahead = (first + 2 * GROUP * LANES..first + 3 * GROUP * LANES).step_by(4);
            let mut ask_ahead = |intake: &Intake<f32>| ahead.next().map(|first| intake.prefetch(first, 4));
            for &frame in all {
                ask_ahead(&intake);
                intake.read(first + frame * LANES, &mut frames[frame])?;
                for (row, &start) in frames[frame][rows.trial.clone()].iter_mut().zip(&middle) {
                    *row = Row::splat(start);
                }
            }
            self.mergers.0.run(&mut frames, all);
            all.clone_into(&mut chosen);
            newton.start(shape, &mut frames, all, ROUGH);
            for age in 0..Newton::MOST_STEPS {
                ask_ahead(&intake);
                loss.evaluate(shape, &mut frames, &chosen);
                ask_ahead(&intake);
                // A correction spoils the quick convergence of close fits, so it waits until they have ended.
                if !newton.step(shape, &mut frames, &mut chosen, age >= 4) {
                    break;
                }
            }
            newton.doubt(&mut frames, all);

            for &at in all {
                ask_ahead(&intake);
                let (frame, first) = (&frames[at], first + at * LANES);
                let fitted = &mut fitted[first * size..count.min(first + LANES) * size];
                for (k, &bounds) in shape.model.bounds.iter().enumerate() {
                    // Single precision puts a bound a little outside the true one.
                    let row = bounds.clamp_each::<f64>(frame[rows.target.start + k].cast());
                    for lane in 0..LANES {
                        let Some(value) = fitted.get_mut(lane * size + k) else { break };
                        *value = row.0[lane];
                    }
                }
                if frame[rows.doubtful].any() {
                    let lanes = frame[rows.doubtful].true_lanes().filter(|lane| first + lane < count);
                    left.extend(lanes.map(|lane| Doubtful {
                        problem: first + lane,
                        loss: frame[rows.loss].get(lane),
                        converged: !frame[rows.running].0[lane].to_bool(),
                    }));
                }
            }
        }
        Ok(left)
    }
}
