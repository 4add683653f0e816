//! Takes every problem through Newton's steps, straight from the caller's arrays and back.

use super::intake::Intake;
use super::loss::Loss;
use super::newton::Newton;
use super::{GROUP, InvalidProblem};
use crate::lanes::{Float, Frames, LANES, Row};

/// Writes where the steps lead for every problem, and lists those that they do not settle, with their losses.
#[inline(always)]
pub fn run(
    mut intake: Intake<f32>,
    loss: &Loss<f32>,
    newton: &Newton,
    fitted: &mut [f64],
) -> Result<Vec<(usize, f64)>, InvalidProblem> {
    let (shape, count) = (intake.shape, intake.len());
    let (rows, size, middle) = (&shape.rows, shape.model.size(), shape.model.middle());
    let mut frames = Frames::new(count.div_ceil(LANES).min(GROUP), rows.depth);
    let (all, mut chosen, mut left, mut totals) =
        (frames.all(), Vec::new(), Vec::new(), [Row::splat(0.0); GROUP]);
    for first in (0..count).step_by(LANES * GROUP) {
        let all = &all[..(count - first).div_ceil(LANES).min(GROUP)];
        for &frame in all {
            totals[frame] = intake.read(first + frame * LANES, &mut frames[frame])?;
            for (row, &start) in frames[frame][rows.trial.clone()].iter_mut().zip(&middle) {
                *row = Row::splat(start);
            }
        }
        all.clone_into(&mut chosen);
        newton.start(shape, &mut frames, all, super::tune("TOL", 1e-8));
        for age in 0..Newton::MOST_STEPS {
            // The numbers for two groups on are asked for a little at a time.
            let ahead = |half: usize| {
                (first + (2 * GROUP + age) * LANES + half * LANES / 2, usize::from(age < GROUP) * LANES / 2)
            };
            intake.prefetch(ahead(0));
            loss.evaluate(shape, &mut frames, &chosen);
            intake.prefetch(ahead(1));
            // The first steps are too long to say much about the curvature.
            if !newton.step(shape, &mut frames, &mut chosen, age >= super::tune("LONG", 2.0) as usize) {
                break;
            }
        }
        newton.doubt(&mut frames, all);

        for &at in all {
            let (total, frame, first) = (&totals[at].0, &frames[at], first + at * LANES);
            let fitted = &mut fitted[first * size..count.min(first + LANES) * size];
            let last = fitted.len().checked_sub(1).expect("a frame has a problem");
            for (k, &bounds) in shape.model.bounds.iter().enumerate() {
                // Single precision puts a bound a little outside the true one.
                let row = bounds.clamp_each::<f64>(frame[rows.target.start + k].cast());
                // Spare lanes fall on the last number, so its own lane comes after them.
                for lane in (0..LANES).rev() {
                    fitted[(lane * size + k).min(last)] = row.0[lane];
                }
            }
            let usable = |lane: usize| (1e-15 < total[lane]) & (total[lane] < 1e15);
            let running = &frame[rows.running].0;
            let unsettled = Row::from_fn(|lane| f32::from_bool(running[lane].to_bool() | !usable(lane)));
            if unsettled.any() {
                let lanes = unsettled.true_lanes().filter(|lane| first + lane < count);
                left.extend(lanes.map(|lane| (first + lane, frame[rows.loss].get(lane))));
            }
        }
    }
    Ok(left)
}
