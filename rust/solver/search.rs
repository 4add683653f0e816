//! The search for the global optimum: one descent, then its rivals from other regions.

use super::pool::Job;
use super::settings::{Effort, margin};
use super::shape::{Fits, Problems};
use super::{Solver, evolution};
use crate::lanes::{Frames, LANES};

/// Where a descent in single precision ends, as the loss that its next step promises to remove.
pub const ROUGH: f64 = 1e-8;

/// The best fit of each problem, and where each of its rival descents ended.
pub struct Found {
    pub best: Fits,
    pub rivals: Fits,
    /// The problem of each rival, in rising order.
    pub owners: Vec<usize>,
}

impl Found {
    /// The rivals of `problem`, best first.
    pub fn rivals_of(&self, problem: usize) -> Vec<usize> {
        let [first, end] = [problem, problem + 1].map(|at| self.owners.partition_point(|&owner| owner < at));
        let mut rivals: Vec<usize> = (first..end).collect();
        rivals.sort_unstable_by_key(|&rival| self.rivals.losses[rival].to_bits());
        rivals
    }
}

impl Solver {
    /// Searches from a first start for each problem. Rivals explore in single precision and give up early,
    /// but for those of the first `patient` problems. Only the winner is refined to the full.
    pub(super) fn search(
        &self,
        problems: &Problems,
        starts: &[f64],
        effort: Effort,
        wide: bool,
        patient: usize,
    ) -> Found {
        let (shape, tolerance) = (&self.shape, if effort == Effort::Thorough { 1e-17 } else { 1e-10 });
        // Where there are kinks no descent gets to the optimum, and evolution does the refining.
        let (patient, rough) = if shape.model.has_kinks() { (0, 1e-6) } else { (patient, ROUGH) };
        let descend = |jobs: &[Job], known: Option<&Fits>| {
            let (slow, quick) = jobs.split_at(jobs.partition_point(|job| job.problem < patient));
            self.double.run(shape, problems, slow, None, 1e-10).chain(match &self.single {
                Some((single, _)) => single.run(shape, problems, quick, known, rough),
                None => self.double.run(shape, problems, quick, known, rough),
            })
        };
        let mut best = descend(&self.each_from(starts), None);
        let jobs = self.rivals(problems, &best, effort, wide);
        let rivals = descend(&jobs, Some(&best));
        let owners: Vec<usize> = jobs.iter().map(|job| job.problem).collect();
        owners.iter().enumerate().for_each(|(rival, &problem)| best.improve(problem, &rivals, rival));
        let best = self.double.run(shape, problems, &self.each_from(&best.points), None, tolerance);

        let mut found = Found { best, rivals, owners };
        if let Some(loss) = &self.plain_loss {
            for problem in 0..problems.len() {
                let finished =
                    evolution::finish(shape, loss, problems.terms(problem), &found, problem, tolerance);
                found.best.improve(problem, &finished, 0);
            }
        }
        found
    }

    /// A job for each problem, from its run of `starts`.
    pub(super) fn each_from<'a>(&self, starts: &'a [f64]) -> Vec<Job<'a>> {
        starts
            .chunks(self.shape.model.size())
            .enumerate()
            .map(|(problem, start)| Job { problem, start })
            .collect()
    }

    /// A start in each region that comes close to a problem's fit, problem after problem.
    fn rivals(&self, problems: &Problems, fits: &Fits, effort: Effort, wide: bool) -> Vec<Job<'_>> {
        let (shape, grid) = (&self.shape, self.rival_starts(wide));
        let margin = margin(shape, effort);
        let (mut frames, mut space) = (Frames::new(1, 2 * shape.terms()), Vec::new());
        let (mut jobs, mut close) = (Vec::new(), vec![0; grid.regions]);
        for first in (0..problems.len()).step_by(LANES) {
            let block = first..problems.len().min(first + LANES);
            block.clone().for_each(|problem| frames.write(problem - first, 0, problems.terms(problem)));
            let regions = grid.scan(shape, &frames[0], &mut space, self.arch);
            for (lane, problem) in block.enumerate() {
                let errors = regions.iter().map(|row| row.get(lane));
                // The grid knows only squared error, so under Huber's loss its own best point sets the bar.
                let best = match shape.delta {
                    Some(_) => errors.clone().fold(f64::INFINITY, f64::min),
                    None => fits.losses[problem],
                };
                // Listed without a branch, which would be mispredicted at every rival.
                let (bar, mut count) = (1.6 * best + margin, 0);
                for (region, error) in errors.enumerate() {
                    close[count] = region;
                    count += usize::from(error < bar);
                }
                let job =
                    |&region: &usize| Job { problem, start: grid.point(region, regions[region].0[lane]) };
                jobs.extend(close[..count].iter().map(job));
            }
        }
        jobs
    }
}
