//! Fits of problems that differ little from one already solved, as resamples do from their cell.

use std::cmp::Reverse;

use super::newton::Newton;
use super::pool::Job;
use super::shape::{Fits, Problems};
use super::{GROUP, Optima, Solver};
use crate::lanes::{Float, Frames, LANES, Row};

/// Some frames of resamples of one problem, to be fitted whole and then with values held out.
pub struct Resamples<'a> {
    solver: &'a Solver,
    /// The optima of the problem itself.
    optima: &'a Optima,
    /// For each frame: its terms, then the weights and values that were merged into them, and then how far
    /// each parameter moved from the problem's own fit.
    posed: Frames<f32>,
    work: Frames<f32>,
}

/// The descents that Newton's steps leave to do.
struct Leftovers {
    problems: Problems,
    /// For each problem: its place among the resamples, and the fit to beat.
    places: Vec<usize>,
    known: Fits,
    /// For each descent: its problem, and its start.
    owners: Vec<usize>,
    starts: Vec<f64>,
}

impl<'a> Resamples<'a> {
    /// Room for `count` frames of resamples of the problem that has these `optima`.
    pub fn new(solver: &'a Solver, optima: &'a Optima, count: usize) -> Self {
        let shape = &solver.shape;
        let depth = 2 * (shape.terms() + shape.places.len()) + shape.model.size();
        Self {
            solver,
            optima,
            posed: Frames::new(count, depth),
            work: Frames::new(count.min(GROUP), shape.rows.depth),
        }
    }

    /// Puts a resample in each lane of `frame`. `given` has the weight and the value at each place.
    #[inline(always)]
    pub fn pose(&mut self, frame: usize, given: impl Fn(usize) -> [Row<f64>; 2]) {
        let (shape, [weights, values]) = (&self.solver.shape, self.solver.shape.rows.arrived.clone());
        for (place, (weight, value)) in weights.clone().zip(values.clone()).enumerate() {
            let given = given(place);
            (self.work[0][weight], self.work[0][value]) = (given[0].cast(), given[1].cast());
        }
        self.solver.mergers.0.run(&mut self.work, &[0]);
        let (work, (terms, arrived)) = (&self.work[0], self.posed[frame].split_at_mut(2 * shape.terms()));
        terms.copy_from_slice(&work[..terms.len()]);
        let scale = Row::splat(1.0) / work[shape.rows.total];
        for (place, (weight, value)) in weights.zip(values).enumerate() {
            (arrived[place], arrived[shape.places.len() + place]) = (work[weight] * scale, work[value]);
        }
    }

    /// Fits each resample whole. The parameters go to the first rows of `fitted`.
    #[inline(always)]
    pub fn fit(&mut self, tolerance: f64, fitted: &mut Frames<f64>) {
        self.fit_without(&[], self.optima, tolerance, fitted);
        let (bounds, first) = (&self.solver.model().bounds, self.first_shift());
        for frame in fitted.all() {
            // A resample that went to another optimum says nothing about where its folds will go.
            let mut farthest = Row::<f32>::splat(0.0);
            for (k, &own) in self.optima.best().iter().enumerate() {
                let shift: Row<f32> = (fitted[frame][k] - Row::splat(own)).cast();
                let scale = (1.0 / bounds[k].span()) as f32;
                farthest = Row::from_fn(|lane| farthest.0[lane].max(shift.0[lane].abs() * scale));
                self.posed[frame][first + k] = shift;
            }
            for shift in &mut self.posed[frame][first..] {
                *shift = Row::from_fn(|lane| if farthest.0[lane] < 0.3 { shift.0[lane] } else { 0.0 });
            }
        }
    }

    /// After `fit`, fits each resample without the values that are `held_out`. `optima` are those of the
    /// problem without them. A start is the best of these, moved as far as the resample's whole fit was.
    #[inline(always)]
    pub fn fit_without(
        &mut self,
        held_out: &[usize],
        optima: &Optima,
        tolerance: f64,
        fitted: &mut Frames<f64>,
    ) {
        let Solver { shape, single, arch, .. } = self.solver;
        let (rows, bounds, grid, all) = (&shape.rows, &shape.model.bounds, &optima.grid, fitted.all());
        let (size, first) = (bounds.len(), self.first_shift());
        let follows = Row::splat(f64::from(self.solver.near(self.optima.best(), optima.best())));
        let mut changed: Vec<usize> = held_out.iter().map(|&place| shape.places[place]).collect();
        changed.sort_unstable();
        changed.dedup();
        let kept = |place: &usize| {
            changed.binary_search(&shape.places[*place]).is_ok() && held_out.binary_search(place).is_err()
        };
        let kept: Vec<usize> = (0..shape.places.len()).filter(kept).collect();
        // Where evaluations are dear, lanes should not wait for each other, and go to the pool after one step.
        let (steps, onward) = match single {
            Some(_) if shape.model.has_kinks() => (1, &rows.trial),
            Some(_) => (Newton::MOST_STEPS, &rows.point),
            None => (0, &rows.trial),
        };

        let (problems, known) = (Problems::new(shape), Fits::new(0, size));
        let mut left =
            Leftovers { problems, known, places: Vec::new(), owners: Vec::new(), starts: Vec::new() };
        let (mut chosen, mut space) = (Vec::new(), Vec::new());
        for group in all.chunks(GROUP) {
            for (at, &frame) in group.iter().enumerate() {
                let (posed, work) = (&self.posed[frame], &mut self.work[at]);
                hold_out(shape.terms(), &shape.places, posed, &changed, &kept, work);
                for (k, &own) in optima.best().iter().enumerate() {
                    let start = Row::splat(own) + follows * posed[first + k];
                    work[rows.trial.start + k] = bounds[k].clamp_each(start);
                }
            }
            if let Some((single, newton)) = single {
                chosen.clear();
                chosen.extend(0..group.len());
                newton.start(shape, &mut self.work, &chosen, tolerance);
                for age in 0..steps {
                    single.loss().evaluate(shape, &mut self.work, &chosen);
                    if !newton.step(shape, &mut self.work, &mut chosen, age > 0) {
                        break;
                    }
                }
            }
            for (at, &frame) in group.iter().enumerate() {
                let work = &self.work[at];
                for k in 0..size {
                    fitted[frame][k] = bounds[k].clamp_each(work[rows.target.start + k].cast());
                }
                let unfinished = if steps > 0 { work[rows.running] } else { Row([f32::from_bool(true); _]) };
                let errors = if grid.regions > 1 { grid.scan(shape, work, &mut space, *arch) } else { &[] };
                let close = |error: &Row<f32>, lane: usize| error.0[lane] < 1.3 * errors[0].0[lane] + 0.001;
                let mut wanted = unfinished;
                for error in errors.iter().skip(1) {
                    wanted =
                        Row::from_fn(|lane| f32::from_bool(wanted.0[lane].to_bool() | close(error, lane)));
                }
                if !wanted.any() {
                    continue;
                }
                for lane in wanted.true_lanes() {
                    let (problem, unfinished) = (left.places.len(), unfinished.0[lane].to_bool());
                    left.problems.push(work, lane);
                    left.places.push(frame * LANES + lane);
                    let known = if unfinished { &rows.point } else { &rows.target };
                    let known = work[known.clone()]
                        .iter()
                        .zip(bounds)
                        .map(|(row, bounds)| bounds.clamp(row.get(lane)));
                    left.known.points.extend(known);
                    left.known.losses.push(if steps > 0 { work[rows.loss].get(lane) } else { f64::INFINITY });
                    if unfinished {
                        left.owners.push(problem);
                        left.starts.extend(work[onward.clone()].iter().map(|row| row.get(lane)));
                    }
                    for region in (1..errors.len()).filter(|&region| close(&errors[region], lane)) {
                        left.owners.push(problem);
                        left.starts.extend(grid.point(region, 0.0));
                    }
                }
            }
        }
        if !left.places.is_empty() {
            left.finish(self.solver, tolerance, fitted);
        }
    }

    fn first_shift(&self) -> usize {
        2 * (self.solver.shape.terms() + self.solver.shape.places.len())
    }
}

/// Begins `work` with the terms of `posed`, but with the `changed` ones merged from the `kept` places alone.
#[inline(always)]
fn hold_out(
    terms: usize,
    places: &[usize],
    posed: &[Row<f32>],
    changed: &[usize],
    kept: &[usize],
    work: &mut [Row<f32>],
) {
    let (zero, least) = (Row::splat(0.0), Row::splat(f32::LEAST));
    let ((weights, values), given) = (work[..2 * terms].split_at_mut(terms), &posed[2 * terms..]);
    for term in 0..terms {
        (weights[term], values[term]) = (posed[term], posed[terms + term]);
    }
    for &term in changed {
        (weights[term], values[term]) = (zero, zero);
    }
    for &place in kept {
        weights[places[place]] += given[place];
        values[places[place]] += given[place] * given[places.len() + place];
    }
    for &term in changed {
        values[term] = values[term] / (weights[term] + least);
    }
    let mut total = least;
    for &weight in &*weights {
        total += weight;
    }
    let scale = Row::splat(1.0) / total;
    for weight in weights {
        *weight = *weight * scale;
    }
}

impl Leftovers {
    fn finish(mut self, solver: &Solver, tolerance: f64, fitted: &mut Frames<f64>) {
        let Solver { shape, single, double, .. } = solver;
        let starts = self.owners.iter().zip(self.starts.chunks(shape.model.size()));
        let mut jobs: Vec<Job> = starts.map(|(&problem, start)| Job { problem, start }).collect();
        if shape.model.has_kinks() {
            // A frame costs as much as its longest chain, so like lengths go together.
            let length = |job: &Job| job.start[job.start.len() - 1] as u32;
            jobs.sort_by_cached_key(|job| Reverse(length(job)));
        }
        if let Some((single, _)) = single {
            let ends = single.run(shape, &self.problems, &jobs, Some(&self.known), tolerance);
            jobs.iter().enumerate().for_each(|(index, job)| self.known.improve(job.problem, &ends, index));
            // Evidence can be too unlikely for single precision to hold.
            jobs.retain(|job| self.known.losses[job.problem] >= f64::MAX);
        }
        let ends = double.run(shape, &self.problems, &jobs, None, tolerance);
        jobs.iter().enumerate().for_each(|(index, job)| self.known.improve(job.problem, &ends, index));
        self.places
            .iter()
            .enumerate()
            .for_each(|(problem, &place)| fitted.write(place, 0, self.known.point(problem)));
    }
}
