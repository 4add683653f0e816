//! Runs many descents at once. A lane whose descent ends takes the next one, so no lane waits.

use super::GROUP;
use super::descent::Descent;
use super::shape::{Fits, Problems, Shape};
use crate::lanes::{Float, Frames, LANES, Row, vectorised};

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
        let (mut running, mut vacant, mut next) = (vec![0; busy], (0..busy).collect::<Vec<_>>(), 0);
        vectorised(
            self.arch,
            #[inline(always)]
            || loop {
                for slot in vacant.drain(..).rev() {
                    if let Some(job) = jobs.get(next) {
                        frames.write(slot, 0, problems.terms(job.problem));
                        frames.write(slot, rows.trial.start, job.start);
                        frames.write(slot, rows.age, &[0.0]);
                        if let Some(known) = known {
                            frames.write(slot, rows.known.start, known.point(job.problem));
                            frames.write(slot, rows.bar, &[known.losses[job.problem]]);
                        }
                        running[slot] = next;
                        next += 1;
                    } else {
                        busy -= 1;
                        if slot < busy {
                            frames.copy(busy, slot, 0..rows.height);
                            running[slot] = running[busy];
                        }
                    }
                }
                if busy == 0 {
                    return;
                }

                let chosen = &all[..busy.div_ceil(LANES)];
                self.advance(shape, &mut frames, chosen, &mut unsettled);
                for &frame in chosen {
                    let slots = frames[frame][rows.ended].true_lanes().map(|lane| frame * LANES + lane);
                    vacant.extend(slots.filter(|&slot| slot < busy));
                }
                for &slot in &vacant {
                    let end = frames.read(slot, rows.trial.clone()).zip(&shape.model.bounds);
                    for (value, (end, bounds)) in ends.point_mut(running[slot]).iter_mut().zip(end) {
                        *value = bounds.clamp(end);
                    }
                    // `min` turns NaN into a loss that any other beats.
                    ends.losses[running[slot]] =
                        frames[slot / LANES][rows.loss].get(slot % LANES).min(f64::MAX);
                }
            },
        );
        ends
    }
}
