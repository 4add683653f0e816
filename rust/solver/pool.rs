//! Runs many descents at once. A lane whose descent ends takes the next one, so no lane waits.

use super::GROUP;
use super::descent::Descent;
use super::shape::{Fits, Problems, Shape};
use crate::lanes::{Float, Frames, LANES, Row, keep_rows_whole, vectorised, write_lane};

/// A descent to make.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub problem: usize,
    pub start: &'a [f64],
}

impl<T: Float> Descent<T> {
    /// Where each of `jobs` ends: when a step promises less than `tolerance`, or if `known` gives each
    /// problem's fit to beat, when it will not beat that.
    pub fn run(
        &self,
        shape: &Shape,
        problems: &Problems,
        jobs: &[Job],
        known: Option<&Fits>,
        tolerance: f64,
    ) -> Fits {
        if jobs.is_empty() {
            return Fits::new(0, shape.model.size());
        }
        // A call to a function costs more than a step, and wants more lanes.
        let (rows, most) = (&shape.rows, if shape.model.is_circuit() { GROUP } else { 64 });
        let mut busy = jobs.len().min(most * LANES);
        let mut frames = Frames::<T>::new(busy.div_ceil(LANES), rows.depth);
        let (all, mut unsettled) = (frames.all(), Vec::new());
        for &frame in &all {
            frames[frame][rows.tolerance] = Row::splat(tolerance);
            frames[frame][rows.bar] = Row::splat(f64::INFINITY);
        }

        let mut ends = Fits::new(jobs.len(), shape.model.size());
        // A lane takes a run of jobs. Neighbours mostly share a problem, whose terms can then stay in place.
        // Jobs that come in order of chain length must stay side by side instead.
        let longest_run = if shape.model.has_kinks() { 1 } else { usize::MAX };
        let (mut runs, mut vacant, mut next) = (vec![0..0; busy], Vec::from_iter(0..busy), 0);
        vectorised(
            self.arch,
            #[inline(always)]
            || loop {
                for slot in vacant.drain(..).rev() {
                    let run = &mut runs[slot];
                    let held = run.next().map(|job| jobs[job].problem);
                    if run.start == run.end {
                        // Runs shorten towards the end, so that the lanes finish together.
                        let length = (jobs.len() - next).div_ceil(2 * most * LANES).min(longest_run);
                        (*run, next) = (next..next + length, next + length);
                    }
                    let Some(job) = jobs[run.clone()].first() else {
                        busy -= 1;
                        if slot < busy {
                            frames.copy(busy, slot, 0..rows.height);
                            runs.swap(slot, busy);
                        }
                        continue;
                    };
                    let (frame, lane) = (&mut frames[slot / LANES], slot % LANES);
                    if held != Some(job.problem) {
                        write_lane(frame, lane, problems.terms(job.problem));
                        if let Some(known) = known {
                            write_lane(&mut frame[rows.known.start..], lane, known.point(job.problem));
                            frame[rows.bar].set(lane, known.losses[job.problem]);
                        }
                    }
                    write_lane(&mut frame[rows.trial.start..], lane, job.start);
                    frame[rows.age].set(lane, 0.0);
                }
                if busy == 0 {
                    return;
                }

                let chosen = &all[..busy.div_ceil(LANES)];
                self.advance(shape, &mut frames, chosen, &mut unsettled);
                for &at in chosen {
                    let frame = &frames[at];
                    for lane in frame[rows.ended].true_lanes().filter(|lane| at * LANES + lane < busy) {
                        let job = runs[at * LANES + lane].start;
                        let end = frame[rows.trial.start..].iter().zip(&shape.model.bounds);
                        for (value, (row, bounds)) in ends.point_mut(job).iter_mut().zip(end) {
                            keep_rows_whole();
                            *value = bounds.clamp(row.get(lane));
                        }
                        // `min` turns NaN into a loss that any other beats.
                        ends.losses[job] = frame[rows.loss].get(lane).min(f64::MAX);
                        vacant.push(at * LANES + lane);
                    }
                }
            },
        );
        ends
    }
}
