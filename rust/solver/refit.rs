//! Fits of problems that differ little from one already solved, as resamples do from their cell.

use super::grid::Grid;
use super::pool::Job;
use super::search::ROUGH;
use super::settings::Effort;
use super::shape::{Fits, Problems};
use super::{InvalidProblem, Solver, tune};
use crate::lanes::{Frames, LANES, Row};

/// The local optima of one problem, best first, each a region of its own.
pub struct Optima(Grid);

impl Optima {
    /// The parameters of least loss.
    pub fn best(&self) -> &[f64] {
        self.0.point(0, 0.0)
    }
}

impl Solver {
    /// Searches thoroughly for the optima of each run of `values` and `weights`.
    pub fn optima(&self, values: &[f64], weights: &[f64]) -> Result<Vec<Optima>, InvalidProblem> {
        let (model, (problems, starts)) = (&self.shape.model, self.load(values, weights)?);
        let found = self.search(&problems, &starts, Effort::Thorough, true);
        let optima = |problem: usize| {
            let bar = 1.6 * found.best.losses[problem] + tune("KEEP", 0.02);
            let mut points = found.best.point(problem).to_vec();
            for rival in
                found.rivals_of(problem).into_iter().filter(|&rival| found.rivals.losses[rival] < bar)
            {
                let point = found.rivals.point(rival);
                let apart = |known: &[f64]| {
                    (0..model.size())
                        .any(|k| (known[k] - point[k]).abs() > tune("APART", 0.1) * model.bounds[k].span())
                };
                if points.len() < tune("MOST", 4.0) as usize * model.size()
                    && points.chunks(model.size()).all(apart)
                {
                    points.extend(point);
                }
            }
            Optima(Grid::new(model, points, 1))
        };
        Ok((0..problems.len()).map(optima).collect())
    }

    /// Frames for [`Solver::refit`].
    pub fn frames(&self, count: usize) -> Frames<f32> {
        Frames::new(count, self.shape.rows.depth)
    }

    /// Puts a problem in each lane of `frame`.
    #[inline(always)]
    pub fn pose(&self, weights: &[Row<f32>], values: &[Row<f32>], frame: &mut [Row<f32>]) {
        self.shape.merge(weights, values, frame);
    }

    /// Fits the problems posed in `frames`, from the `optima` of one that is like them. The parameters go
    /// to the first rows of `fitted`, which has as many frames.
    pub fn refit(&self, frames: &mut Frames<f32>, optima: &Optima, fitted: &mut Frames<f64>) {
        let (shape, rows, grid, all) = (&self.shape, &self.shape.rows, &optima.0, frames.all());
        let (mut problems, mut places, mut jobs, mut space) =
            (Problems::new(shape), Vec::new(), Vec::new(), Vec::new());
        let (mut known, mut chosen) = (Fits::new(0, shape.model.size()), Vec::new());
        for group in all.chunks(4) {
            for &frame in group {
                for (row, &value) in frames[frame][rows.trial.clone()].iter_mut().zip(optima.best()) {
                    *row = Row::splat(value);
                }
            }
            if let Some((single, newton)) = &self.single {
                group.clone_into(&mut chosen);
                newton.descend(shape, single.loss(), frames, &mut chosen, ROUGH);
            }
            for &index in group {
                let frame = &frames[index];
                for ((row, end), bounds) in
                    fitted[index].iter_mut().zip(&frame[rows.target.clone()]).zip(&shape.model.bounds)
                {
                    *row = Row::from_fn(|lane| bounds.clamp(end.get(lane)));
                }
                if grid.regions == 1 && self.single.is_some() && !frame[rows.running].any() {
                    continue;
                }
                let errors = grid.scan(shape, frame, &mut space, self.arch);
                let (ratio, slack) = (tune("RATIO", 1.3), tune("SLACK", 0.001));
                for lane in 0..LANES {
                    let unfinished = self.single.is_none() || frame[rows.running].0[lane].is_sign_negative();
                    let bar = ratio * errors[0].get(lane) + slack;
                    let close = (usize::from(!unfinished)..grid.regions)
                        .filter(|&at| at == 0 || errors[at].get(lane) < bar);
                    let before = jobs.len();
                    jobs.extend(
                        close.map(|region| Job { problem: places.len(), start: grid.point(region, 0.0) }),
                    );
                    if jobs.len() > before {
                        problems.push(frame, lane);
                        places.push(index * LANES + lane);
                        known.points.extend(fitted.read(index * LANES + lane, 0..shape.model.size()));
                        known.losses.push(if unfinished {
                            f64::INFINITY
                        } else {
                            frame[rows.height].get(lane)
                        });
                    }
                }
            }
        }
        super::count(all.len() * LANES, jobs.len());

        let ends = match &self.single {
            Some((single, _)) => single.run(shape, &problems, &jobs, Some(&known), ROUGH),
            None => self.double.run(shape, &problems, &jobs, Some(&known), ROUGH),
        };
        jobs.iter().enumerate().for_each(|(index, job)| known.improve(job.problem, &ends, index));
        // Evidence can be too unlikely for single precision to hold.
        jobs.retain(|job| known.losses[job.problem] >= f64::MAX);
        let ends = self.double.run(shape, &problems, &jobs, None, ROUGH);
        jobs.iter().enumerate().for_each(|(index, job)| known.improve(job.problem, &ends, index));
        places.iter().enumerate().for_each(|(problem, &place)| fitted.write(place, 0, known.point(problem)));
    }
}
