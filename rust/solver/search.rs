//! The full search for the global optimum: one descent, then its rivals from the fine grid.

use pulp::Arch;

use super::evolution::Evolution;
use super::grid::{Grid, Scan};
use super::pool::{Fit, Job, Pool};
use super::problems::{BLOCK, Problems};
use super::settings::Settings;

pub struct Search<'a> {
    pub problems: &'a Problems<'a>,
    pub settings: &'a Settings,
    pub arch: Arch,
}

impl Search<'_> {
    /// The best fit for each problem, given a first start for each.
    pub fn run<'a>(&self, starts: impl Iterator<Item = &'a [f64]>) -> Vec<Fit> {
        let Self { problems, settings, arch } = *self;
        let jobs: Vec<Job> =
            (0..problems.count).zip(starts).map(|(problem, start)| Job { problem, start }).collect();
        let mut fits = self.descend(&jobs, &vec![Fit::NONE; problems.count]);

        let doubtful: Vec<usize> =
            (0..problems.count).filter(|&problem| fits[problem].loss >= settings.trusted).collect();
        let grid = Grid::shared(problems.shape, settings.zones);
        let jobs = self.rivals(&grid, &doubtful, &fits);
        let mut ends = jobs.iter().zip(self.descend(&jobs, &fits)).peekable();
        let mut candidates = Vec::new();
        for problem in doubtful {
            candidates.clear();
            candidates.push(fits[problem]);
            while let Some((_, end)) = ends.next_if(|(job, _)| job.problem == problem) {
                candidates.push(end);
            }
            fits[problem] = if settings.evolves {
                candidates.sort_by(Fit::order);
                candidates.dedup_by(|later, earlier| later.loss - earlier.loss < 1e-8);
                let tolerance = settings.tolerance.max(1e-12);
                let evolve = |ends: &[Fit]| arch.dispatch(Evolution { problems, problem, ends, tolerance });
                // A population can collapse where two creases cross. A fresh one carries on along them.
                evolve(&[evolve(&candidates)])
            } else {
                candidates.iter().copied().min_by(Fit::order).unwrap_or(Fit::NONE)
            };
        }
        fits
    }

    /// A start in each region of `grid` that comes close to a problem's fit, problem after problem.
    fn rivals<'a>(&self, grid: &'a Grid, doubtful: &[usize], fits: &[Fit]) -> Vec<Job<'a>> {
        let (mut jobs, mut close) = (Vec::with_capacity(16 * doubtful.len()), vec![0; grid.regions()]);
        let starts = self.arch.dispatch(Scan(grid, &self.problems.select(doubtful)));
        for (regions, block) in starts.chunks(grid.regions()).zip(doubtful.chunks(BLOCK)) {
            for (lane, &problem) in block.iter().enumerate() {
                let starts = regions.iter().map(|starts| starts.0[lane]);
                // The grid knows only squared error, so under Huber's loss its own best point sets the bar.
                let best = if self.problems.shape.delta.is_finite() {
                    starts.clone().map(|start| start.error()).fold(f64::INFINITY, f64::min)
                } else {
                    fits[problem].loss
                };
                // Listed without a branch, which would be mispredicted at every rival.
                let (bar, mut count) = (1.6 * best + self.settings.margin, 0);
                for (region, start) in starts.enumerate() {
                    close[count] = region;
                    count += usize::from(start.error() < bar);
                }
                let job =
                    |&region: &usize| Job { problem, start: grid.point(region, regions[region].0[lane]) };
                jobs.extend(close[..count].iter().map(job));
            }
        }
        jobs
    }

    fn descend(&self, jobs: &[Job], known: &[Fit]) -> Vec<Fit> {
        let mut ends = vec![Fit::NONE; jobs.len()];
        Pool { problems: self.problems, jobs, known, settings: self.settings, ends: &mut ends }
            .descend(self.arch);
        ends
    }
}
